"""Models on a gapcast server. Tables are read here, so only their readings travel."""

from gapcast.client.connection import Client

__all__ = ["Client"]
