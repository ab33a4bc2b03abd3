defaults:
  - override /dataset@_global_.dataset: skab
  - override /protocol@_global_.protocol: series
name: monitor
_target_: commonspace.Monitor
needs_time_order: true
false_alarm_rate: 0.01
