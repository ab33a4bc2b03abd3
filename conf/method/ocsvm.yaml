name: ocsvm
_target_: commonspace.studies.mssvdd.baselines.OCSVM
variant: ${protocol.choices}
variants:
  linear: { kernel: linear }
  nonlinear: { kernel: rbf, sigma: "${grid.sigma}" }
standardize: ${protocol.standardize}
nu: ${grid.C}
