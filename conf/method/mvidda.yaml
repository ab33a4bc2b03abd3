# Samples come and go, as vectors.
defaults:
  - override /protocol@_global_.protocol: sample_steps
name: mvidda
_target_: commonspace.MvDA
vectorise: true # Images are flattened.
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
