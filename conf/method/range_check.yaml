# An alert when a reading leaves its training range.
defaults:
  - override /dataset@_global_.dataset: skab
  - override /protocol@_global_.protocol: series
name: range_check
_target_: commonspace.studies.monitor.baselines.RangeCheck
needs_time_order: true
