"""Results for people: tables, plots, reports, and the two papers redone."""
