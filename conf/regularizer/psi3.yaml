name: psi3
