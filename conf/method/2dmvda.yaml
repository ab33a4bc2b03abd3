# One batch fit on images.
defaults:
  - override /protocol@_global_.protocol: batch
name: 2dmvda
_target_: commonspace.MvDA
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
