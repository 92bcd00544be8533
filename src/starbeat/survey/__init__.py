"""Stages, and the one runner that applies them to a survey: in chunks, on threads or Dask, resumably."""
