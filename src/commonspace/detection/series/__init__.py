"""The time-series model behind `Monitor`, which judges each row along with the rows before it."""
