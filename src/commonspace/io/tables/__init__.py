"""Reading the tables that people and loggers write."""
