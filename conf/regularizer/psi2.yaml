name: psi2
