"""What the batch commands and `evaluate` do, once `gapcast.cli` has parsed their options."""
