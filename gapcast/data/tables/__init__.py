"""Tables in and out, on Polars: from a file as it was saved to series, and from answers back."""
