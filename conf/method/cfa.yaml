# CFA, then one linear SVM on the projections of all views. A null n_components is the most.
defaults:
  - override /protocol@_global_.protocol: tenfold
name: cfa
_target_: commonspace.studies.crossmodal.baselines.ProjectedSVM
variant: ${protocol.choices}
variants:
  linear: { n_components: [null, 9] }
  kernel: { kernel: rbf, n_components: [10, 40] }
C: [0.01, 1.0]
standardize: ${protocol.standardize}
