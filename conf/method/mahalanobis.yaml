# Each view's kernel Mahalanobis distance: the ellipsoid without a learned subspace.
name: mahalanobis
_target_: commonspace.studies.fair.baselines.KernelMahalanobis
standardize: ${protocol.standardize}
width: [null, 0.5, 1.0, 4.0] # null is the linear kernel.
ridge: [0.001, 0.003, 0.01, 0.1]
nu: [0.02, 0.05, 0.1, 0.2]
