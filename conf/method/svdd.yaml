name: svdd
_target_: commonspace.SVDD
variant: ${protocol.choices}
variants:
  linear: { kernel: linear }
  nonlinear: { kernel: rbf, sigma: "${grid.sigma}" }
standardize: ${protocol.standardize}
C: ${grid.C}
solver: auto
