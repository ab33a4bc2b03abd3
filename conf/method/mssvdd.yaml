name: mssvdd
_target_: commonspace.MSSVDD
variant: ${protocol.choices}
variants:
  linear: { variant: linear }
  kernel: { variant: kernel, sigma: "${grid.sigma}" }
  npt: { variant: npt, sigma: "${grid.sigma}" }
regularizers: [omega0, omega1, omega2, omega3, omega4, omega5, omega6]
# The other keys are the estimator's parameters. A list is searched.
standardize: ${protocol.standardize}
n_components: ${grid.n_components}
C: ${grid.C}
beta: ${grid.beta}
eta: 0.1
max_iter: 100
kernel: rbf
solver: auto
boundary: ${oc.select:protocol.boundary,sphere}
nu: ${oc.select:grid.nu,0.1} # It sets the ellipsoid's radius. The sphere's follows from C.
