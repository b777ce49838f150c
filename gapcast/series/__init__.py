"""Series, their time grid, seasons, scaling and windows, as NumPy arrays."""
