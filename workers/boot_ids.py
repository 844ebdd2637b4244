"""Boot ids, by which benchsite knows the machines that it runs on itself, under any name."""

from pathlib import Path

from runs.models import Host, Worker

BOOT_ID = "/proc/sys/kernel/random/boot_id"


def local_boot_id() -> str:
    """The boot id of this process's machine. Empty where that is not Linux."""
    file = Path(BOOT_ID)
    if not file.exists():
        return ""
    return file.read_text().strip()


def own_boot_ids() -> set[str]:
    """The boot ids of benchsite's machines: this process's, the web server's and the workers'."""
    local_hosts = Host.objects.filter(kind=Host.Kind.LOCAL)
    boot_ids = {local_boot_id()}
    boot_ids.update(local_hosts.values_list("facts__observed__boot_id", flat=True))
    boot_ids.update(Worker.objects.values_list("boot_id", flat=True))
    return {boot_id for boot_id in boot_ids if boot_id}
