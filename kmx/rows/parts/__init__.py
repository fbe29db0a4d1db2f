"""Rows in parts, which are read as they are needed, here or on Dask workers."""
