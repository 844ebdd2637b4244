"""How hard the kernel tries to make a transparent huge page. Trying can stall a database."""

from runs.models import Host
from workers.conditions.base import Option, Tunable


class Defrag(Tunable):
    """Sets whether a page fault waits for a huge page to be made."""

    name = "defrag"
    label = "Setting the defragmenting of huge pages"
    files = {"hugepages_defrag": "/sys/kernel/mm/transparent_hugepage/defrag"}
    options = (
        Option(
            "hugepages_defrag",
            "Defragment huge pages",
            "always|defer|madvise|never",
            "defer",
            Host.Permission.TUNE,
        ),
    )


CONDITION = Defrag()
