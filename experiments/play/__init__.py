"""A person at a table with agents."""
