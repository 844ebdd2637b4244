"""Restarting a host, in two halves so that another worker can do the waiting."""

import time
from contextlib import suppress

from django.conf import settings

from runs.analysis.wording import duration
from runs.models.stored import Restart, RunState
from workers.errors import HostError, Trouble, Unreachable
from workers.rig import Rig

SETTLE_SECONDS = 120

# Detached, so that we hear that it was accepted before the connection goes.
_SOON = 'sync; setsid sh -c "sleep 1; $1" </dev/null >/dev/null 2>&1 &'


def boot_state(rig: Rig) -> dict[str, str]:
    """The kernel that the host is running, and its command line."""
    files = rig.shell.read("/proc/sys/kernel/osrelease", "/proc/cmdline")
    return {
        "kernel": files["/proc/sys/kernel/osrelease"],
        "cmdline": files.get("/proc/cmdline", ""),
    }


def restart(rig: Rig, command: str) -> None:
    """Stores that the host is to restart by this command. finish_restart() carries it out."""
    pending: Restart = {"from": rig.boot_id(), "command": command, "at": time.time()}
    rig.remember(restart=pending)


def restarting(state: RunState) -> bool:
    """Whether a run's host has a good reason to be silent."""
    told_at = state.get("restart", {}).get("at", 0)
    return time.time() - told_at < settings.BOOT_SECONDS


def finish_restart(rig: Rig) -> None:
    """Returns once the host is in another boot than the one that it was last told to leave."""
    pending = rig.state.get("restart")
    if not pending or pending.get("over"):
        return
    told = False
    while True:
        try:
            rig.reconnect()
            if rig.boot_id() != pending["from"]:
                _settle(rig)
                rig.remember(restart={"over": True})
                return
            trouble = "It has not gone down."
            if not told:
                rig.as_root(_SOON, pending["command"])
                told = True
                rig.remember(restart=pending | {"at": time.time()})
        except Trouble as error:
            trouble = str(error)
        if not restarting(rig.state):
            raise HostError(
                f"The host did not come back within {duration(settings.BOOT_SECONDS)} of a "
                f"reboot. {trouble} Look at its console; a reset boots its default kernel."
            )
        rig.shell.sleep(3)


def _settle(rig: Rig) -> None:
    """Waits for the services that start after sshd, since they would compete with the run."""
    deadline = time.monotonic() + SETTLE_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unreachable):
            state = rig.shell.attempt("systemctl is-system-running").out.strip()
            if state not in ("initializing", "starting"):
                return
        rig.shell.sleep(2)
