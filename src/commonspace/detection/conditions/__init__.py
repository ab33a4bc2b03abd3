"""What explains the readings before they are judged: inputs, the calendar, angles and units."""
