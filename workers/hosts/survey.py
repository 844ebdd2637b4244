"""Looks a host over: its machine, its disks and its tools."""

import re
from contextlib import closing
from typing import Any

from runs.models import Host
from workers.boot_ids import own_boot_ids
from workers.conditions import all_conditions, observe
from workers.errors import HostError
from workers.hosts import copies, tools
from workers.rig import Rig
from workers.shell import Shell, shell_for

# Under /var/tmp another user could have made it first, and would then own the run's files.
_WORK_DIR = """
umask 077
folder=${1:-/var/tmp/benchsite-$(id -u)}
mkdir -p "$folder" || exit
[ -n "$1" ] || { [ -O "$folder" ] && [ ! -L "$folder" ]; } ||
    { echo "$folder belongs to another user: give the host another work folder" >&2; exit 1; }
[ -w "$folder" ] || { echo "The work folder $folder is not writable" >&2; exit 1; }
cd "$folder" && pwd -P
"""


def work_dir(shell: Shell, host: Host) -> str:
    return shell.script(_WORK_DIR, host.work_dir).strip()


def facts_of(host: Host) -> dict[str, Any]:
    with closing(shell_for(host)) as shell:
        if (system := shell.run("uname", "-s").strip()) != "Linux":
            raise HostError(f"Benchmarks run on Linux, and this is {system}.")
        folder = work_dir(shell, host)
        found = tools.find_tools(shell)
        installer = tools.find_installer(shell)
        root = shell.run("id", "-u").strip() == "0"
        rig = Rig(shell, host, folder)
        observed = observe(rig)
        surveys = (condition.survey(rig) for condition in all_conditions().values())
        return {
            **{key: found for survey in surveys for key, found in survey.items()},
            "observed": observed,
            "ours": observed["boot_id"] in own_boot_ids(),
            "no_root": rig.no_root,
            "disks": _disks(shell),
            "work_dir": folder,
            "copies": copies.listing(shell, folder),
            "root": root,
            "tools": found,
            "installer": installer,
            "missing": tools.missing(found),
            "install": tools.install_line(installer, tools.missing(found), root),
            "install_more": {
                name: tools.install_line(installer, [name], root)
                for name in found
                if not found[name]
            },
        }


def _disks(shell: Shell) -> list[dict[str, Any]]:
    files = shell.read(*(f"/sys/block/*/{f}" for f in ("size", "device/model", "queue/rotational")))
    disks = []
    for path, sectors in files.items():
        found = re.fullmatch(r"(/sys/block/(?!loop|ram|zram|sr)([^/]+))/size", path)
        if found and int(sectors):
            disks.append(
                {
                    "name": found[2],
                    "bytes": int(sectors) * 512,
                    "model": files.get(f"{found[1]}/device/model", ""),
                    "rotational": files.get(f"{found[1]}/queue/rotational") == "1",
                }
            )
    return disks
