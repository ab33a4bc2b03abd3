# The published search. Infeasible settings are skipped.
name: paper
C: [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
nu: [0.02, 0.05, 0.1, 0.2] # Ours, for the ellipsoid alone.
beta: [1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1.0, 10.0, 100.0, 1.0e+3, 1.0e+4]
sigma: [1.0e-3, 1.0e-2, 0.1, 1.0, 10.0, 100.0, 1.0e+3]
n_components: [1, 2, 3, 4, 5, 10, 20, 50, 100] # Only those below the narrowest view's width.
sample: null # How many settings to draw for each variant and regularizer; null takes all.
