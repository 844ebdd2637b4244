"""Released names that live in `workers.stage`."""

from workers.stage import Stage

__all__ = ["Stage"]
