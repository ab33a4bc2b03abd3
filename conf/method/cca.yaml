# CCA, then one linear SVM on the projections of all views. A null n_components is the most.
defaults:
  - override /protocol@_global_.protocol: tenfold
name: cca
_target_: commonspace.studies.crossmodal.baselines.ProjectedSVM
whiten: true
n_components: [null, 9]
C: [0.01, 1.0]
