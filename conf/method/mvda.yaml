# One batch fit on vectors.
defaults:
  - override /protocol@_global_.protocol: batch
name: mvda
_target_: commonspace.MvDA
vectorise: true # Images are flattened.
n_components: null
ridge: 0.01
