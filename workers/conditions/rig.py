"""Released names that live in `workers.rig`."""

from workers.rig import REFUSED, Rig

__all__ = ["REFUSED", "Rig"]
