"""Series, their time grid, scaling and windows. Only `tables` needs more than NumPy."""
