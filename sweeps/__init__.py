"""From a spec to a plan, to Dask graphs, to a finished cube."""
