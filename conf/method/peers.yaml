# Detectors from scikit-learn and PyOD. `most_rows` caps those that would take minutes.
defaults:
  - override /protocol@_global_.protocol: defaults
name: peers
_target_: commonspace.studies.detector.baselines.Peer
scale: true
separately: [variant]
contamination: ${oc.select:protocol.rejected_shares,null}
variant: all
variants:
  oneclasssvm: { model: oneclasssvm, most_rows: 4000 }
  isolationforest: { model: isolationforest }
  lof: { model: lof, most_rows: 12000 }
  knn: { model: knn }
  ledoitwolf: { model: ledoitwolf }
  mixture: { model: mixture, most_rows: 6000 }
  ecod: { model: ecod }
