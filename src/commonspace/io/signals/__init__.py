"""Reading cycles and waveforms from files, in memory that does not grow with their length."""
