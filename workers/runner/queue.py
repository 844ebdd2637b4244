"""Released names that live in `workers.boot_ids` and `workers.queue`."""

from workers.boot_ids import BOOT_ID, own_boot_ids
from workers.queue import (
    HEARTBEAT_SECONDS,
    SILENT_SECONDS,
    abandoned,
    any_worker,
    heartbeat,
    next_in_line,
    sign_off,
)

__all__ = [
    "BOOT_ID",
    "HEARTBEAT_SECONDS",
    "SILENT_SECONDS",
    "abandoned",
    "any_worker",
    "heartbeat",
    "next_in_line",
    "own_boot_ids",
    "sign_off",
]
