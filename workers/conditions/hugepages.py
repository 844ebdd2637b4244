"""Transparent huge pages."""

from runs.models import Host
from workers.conditions.base import Option, Tunable


class Hugepages(Tunable):
    """Sets which programs get transparent huge pages."""

    name = "hugepages"
    label = "Setting transparent huge pages"
    files = {"transparent_hugepages": "/sys/kernel/mm/transparent_hugepage/enabled"}
    options = (
        Option(
            "transparent_hugepages",
            "Transparent huge pages",
            "always|madvise|never",
            "never",
            Host.Permission.TUNE,
            aliases={"on": "always", "off": "never"},
        ),
    )


CONDITION = Hugepages()
