# The distance from the latest rows to the nearest training window, as in the matrix profile.
defaults:
  - override /dataset@_global_.dataset: skab
  - override /protocol@_global_.protocol: series
name: windows
_target_: commonspace.studies.monitor.baselines.WindowDistance
needs_time_order: true
variant: all
variants:
  values_4: { description: values, length: 4 }
  values_64: { description: values, length: 64 }
  shape_64: { description: shape, length: 64 }
  summary_64: { description: summary, length: 64 }
  summary_128: { description: summary, length: 128 }
most_windows: 3000
