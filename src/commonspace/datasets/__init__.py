"""The benchmarks, and the form in which experiments take any data."""
