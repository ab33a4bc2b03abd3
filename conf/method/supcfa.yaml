defaults:
  - override /protocol@_global_.protocol: tenfold
name: supcfa
_target_: commonspace.SupCFA
variant: ${protocol.choices}
variants:
  linear: { C1: [1.0e-4, 1.0e-3, 1.0e-2, 0.1], C2: [1.0e-6, 1.0e-4] }
  kernel: { kernel: rbf, n_components: [10, 40], C1: [0.2, 2.0], C2: 1.0e-2 }
  published: { loss: published, max_iter: 30, C1: [1.0e-4, 1.0e-3, 1.0e-2], C2: [0.01, 1.0] }
  published_kernel:
    { loss: published, max_iter: 10, kernel: rbf, n_components: 40, C1: [0.003, 0.03], C2: 1.0 }
h: 1.0
standardize: ${protocol.standardize}
