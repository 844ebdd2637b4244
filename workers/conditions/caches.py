"""No run should find the cache that the one before it warmed."""

from runs.models import Host
from runs.models.stored import RunOptions
from workers.conditions.base import Condition, Values
from workers.rig import Rig


class Caches(Condition):
    """Drops the page cache before a run, where the host allows it."""

    name = "caches"
    order = 80
    label = "Dropping caches"

    def wanted(self, requested: Values, options: RunOptions) -> bool:
        return bool(options.get("drop_caches"))

    def apply(self, rig: Rig) -> None:
        if not rig.host.refusal(Host.Permission.DROP_CACHES):
            rig.as_root("sync && echo 3 >/proc/sys/vm/drop_caches", timeout=1800)
            rig.remember(caches_dropped=True)

    def observe(self, rig: Rig) -> dict[str, str]:
        return {"caches_dropped": "yes" if rig.state.get("caches_dropped") else ""}


CONDITION = Caches()
