"""A run's storage: one Zarr v3 group. storage/FORMAT.md is the specification."""
