"""Running trials: in this process, in others beside it, or on a Dask cluster."""
