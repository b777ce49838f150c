"""The release that is installed."""

from importlib.metadata import version

VERSION = version("gapcast")
