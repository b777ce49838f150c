"""The networks, in torch. Importing this package alone does not import torch."""
