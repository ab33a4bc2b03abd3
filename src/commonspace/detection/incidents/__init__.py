"""From evidence against each sensor to incidents, and how those compare with known faults."""
