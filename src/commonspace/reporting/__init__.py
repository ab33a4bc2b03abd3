"""Tables, figures and pages in general."""
