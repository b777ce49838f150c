"""The Python interface: arrays and frames in, results of the same kind out."""
