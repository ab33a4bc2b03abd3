# Neighbours by view: each view's mean distance to k target rows, standardised and averaged.
name: knn_views
_target_: commonspace.studies.fair.baselines.NeighboursByView
standardize: ${protocol.standardize}
n_neighbors: [1, 2, 3, 5, 10, 15, 20, 30]
nu: [0.01, 0.02, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3]
