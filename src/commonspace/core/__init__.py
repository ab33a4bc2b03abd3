"""What every estimator is built from: views, scaling, kernels, labels and the base class."""
