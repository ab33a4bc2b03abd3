# For trying things out.
name: tiny
C: [0.1, 0.3]
beta: [0.01]
sigma: [10.0]
n_components: [2]
sample: null
