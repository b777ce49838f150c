"""Series, their time grid, seasons, scaling and windows, in NumPy alone."""
