defaults:
  - override /protocol@_global_.protocol: defaults
name: detector
_target_: commonspace.Detector
false_alarm_rate: ${oc.select:protocol.rejected_shares,0.05}
