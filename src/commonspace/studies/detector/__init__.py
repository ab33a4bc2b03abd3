"""`Detector` beside its peers."""
