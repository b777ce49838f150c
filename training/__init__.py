"""From a table to a bundle."""

import os

# Read when torch is imported. Its threads otherwise spin so long that one busy core all but stops a fit.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
