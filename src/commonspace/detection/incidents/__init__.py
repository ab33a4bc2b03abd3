"""Group the evidence against each sensor into incidents, and compare those with known faults."""
