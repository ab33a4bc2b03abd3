# One batch fit on images of one view.
defaults:
  - override /protocol@_global_.protocol: batch
  - override /modality@_global_.modality: concatenated
name: 2dlda
_target_: commonspace.MvDA
n_components: null
ridge: ${oc.select:protocol.ridge,0.01}
standardize: ${protocol.standardize}
