# For trying things out.
name: tiny
C: [0.1, 0.3]
nu: [0.1]
beta: [0.01]
sigma: [10.0]
n_components: [2]
sample: null
