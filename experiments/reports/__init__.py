"""Results for people: terminal tables, CSV files, charts and pages."""
