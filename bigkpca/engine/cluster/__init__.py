"""Where parts run: threads of this process, or a Dask cluster."""
