"""Users' files in, and answers out as tables."""
