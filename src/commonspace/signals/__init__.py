"""Raw cycles and waveforms, turned into one row each."""
