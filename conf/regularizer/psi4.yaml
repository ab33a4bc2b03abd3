name: psi4
