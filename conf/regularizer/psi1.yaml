name: psi1
