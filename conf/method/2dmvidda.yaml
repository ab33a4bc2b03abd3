# Samples come and go, as images.
defaults:
  - override /protocol@_global_.protocol: sample_steps
name: 2dmvidda
_target_: commonspace.MvDA
n_components: null
ridge: 0.01
