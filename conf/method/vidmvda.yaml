# Views come and go, as vectors or as images.
defaults:
  - override /protocol@_global_.protocol: view_steps
name: vidmvda
_target_: commonspace.MvDA
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
