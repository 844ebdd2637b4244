"""No run should find the cache that the one before it warmed."""

from collections.abc import Mapping
from typing import Any

from runs.models import Host
from workers.conditions.base import Condition, Values
from workers.rig import Rig


class Caches(Condition):
    order = 80
    label = "Dropping caches"

    def wanted(self, requested: Values, options: Mapping[str, Any]) -> bool:
        return bool(options.get("drop_caches"))

    def apply(self, rig: Rig) -> None:
        if not rig.host.refusal(Host.Permission.DROP_CACHES):
            rig.as_root("sync && echo 3 >/proc/sys/vm/drop_caches", timeout=1800)
            rig.remember(caches_dropped=True)

    def observe(self, rig: Rig) -> dict[str, str]:
        return {"caches_dropped": "yes" if rig.state.get("caches_dropped") else ""}


CONDITION = Caches()
