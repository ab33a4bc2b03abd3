# The control charts of PCA and of dynamic PCA.
defaults:
  - override /dataset@_global_.dataset: skab
  - override /protocol@_global_.protocol: series
name: pca
_target_: commonspace.studies.monitor.baselines.PCAChart
needs_time_order: true
scale: true
variant: all
variants:
  pca_t2: { statistic: t2, lags: 0 }
  pca_q: { statistic: q, lags: 0 }
  dpca_t2: { statistic: t2, lags: 2 }
  dpca_q: { statistic: q, lags: 2 }
explained: 0.9
