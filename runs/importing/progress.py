"""Released names that live in `runs.progress`."""

from runs.progress import MANY, T, with_bar

__all__ = ["MANY", "T", "with_bar"]
