"""Released names that live in `workers.server`."""

from workers.server import NAMES_THE_HOST, START_SECONDS, Server

__all__ = ["NAMES_THE_HOST", "START_SECONDS", "Server"]
