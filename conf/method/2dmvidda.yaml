# Samples come and go, as images.
defaults:
  - override /protocol@_global_.protocol: sample_steps
name: 2dmvidda
_target_: commonspace.MvDA
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
