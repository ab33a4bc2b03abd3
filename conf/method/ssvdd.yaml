defaults:
  - mssvdd
  - _self_
name: ssvdd
_target_: commonspace.SSVDD
regularizers: [psi1, psi2, psi3, psi4]
