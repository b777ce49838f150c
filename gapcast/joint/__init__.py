"""From each cell's own distribution to that of all cells together: a Gaussian copula, fitted on the request."""
