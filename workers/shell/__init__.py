"""Running commands on a host, over SSH or locally."""

from collections.abc import Callable

from runs.models import Host
from workers.shell.base import Shell
from workers.shell.local import LocalShell


def shell_for(host: Host, tick: Callable[[], None] = lambda: None) -> Shell:
    """A shell that connects on first use. It calls `tick` while it waits, which may raise."""
    if host.kind == Host.Kind.LOCAL:
        return LocalShell(host.tool_path, tick)
    from workers.shell.ssh import SshShell  # paramiko is large, and most requests need no SSH

    return SshShell(host, tick)
