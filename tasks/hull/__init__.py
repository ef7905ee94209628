"""One against all: which rows are vertices of the hull and have no twin."""
