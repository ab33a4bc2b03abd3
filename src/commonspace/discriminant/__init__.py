"""Multi-view discriminant analysis that gains and loses views and samples."""
