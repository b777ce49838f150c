"""What is fitted on a request itself, and shown to a network beside the readings."""
