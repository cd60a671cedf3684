"""Spreads Lodestone's `run` and `cover` over a Dask cluster."""

from .driver import Status, explore
from .folder import LodestoneError

__all__ = ["LodestoneError", "Status", "explore"]
