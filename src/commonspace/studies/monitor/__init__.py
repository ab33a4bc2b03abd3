"""`Monitor` beside its peers, on time series."""
