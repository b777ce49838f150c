"""From a table to a bundle."""
