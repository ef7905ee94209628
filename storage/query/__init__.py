"""Lazy queries: Dataset in, Dataset out. Each tallies chunks in a Dask graph, and does its statistics on the tallies."""
