# Detectors from scikit-learn and PyOD.
defaults:
  - override /protocol@_global_.protocol: defaults
name: peers
_target_: commonspace.studies.detector.baselines.Peer
scale: true
variant: all
variants:
  oneclasssvm: { model: oneclasssvm }
  isolationforest: { model: isolationforest }
  lof: { model: lof }
  knn: { model: knn }
  ledoitwolf: { model: ledoitwolf }
  ecod: { model: ecod }
