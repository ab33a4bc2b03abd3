defaults:
  - override /protocol@_global_.protocol: tenfold
name: supcfa_untuned
_target_: commonspace.SupCFA
