"""From a bundle and a query to an answer."""
