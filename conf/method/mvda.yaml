# One batch fit on vectors.
defaults:
  - override /protocol@_global_.protocol: batch
name: mvda
_target_: commonspace.MvDA
vectorise: true # Images are flattened.
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
