"""Released names that live in `workers.lease`."""

from workers.lease import CHECK_EVERY, Lease, stopping

__all__ = ["CHECK_EVERY", "Lease", "stopping"]
