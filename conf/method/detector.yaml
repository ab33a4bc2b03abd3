defaults:
  - override /protocol@_global_.protocol: defaults
name: detector
_target_: commonspace.Detector
false_alarm_rate: 0.05
