"""Lazy queries: Dataset in, Dataset out. Each tallies chunks in a Dask graph, then does its statistics."""
