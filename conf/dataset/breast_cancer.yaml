# Ships with scikit-learn. W. Wolberg, O. Mangasarian, N. Street and W. Street; CC BY 4.0.
name: breast_cancer
reader: commonspace.datasets.benchmarks.breast_cancer
target: benign
