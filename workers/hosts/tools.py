"""The programs that a host needs, and the command that installs the missing ones."""

import re
from collections.abc import Iterable, Mapping

from runs.models.stored import HostFacts
from runs.workloads import all_workloads
from workers.databases import all_databases
from workers.shell import Shell
from workers.shell.base import quote

BASICS = ("sysbench",)
PACKAGED_DATABASES = {"mariadb", "postgresql"}  # the others come from their makers
ELSEWHERE = {
    "go-tpc": "GOBIN=/usr/local/bin go install github.com/pingcap/go-tpc/cmd/go-tpc@v1.0.12",
}
# The basics start no service: Debian's "core" packages hold only the programs. The patterns
# also match Ubuntu's versioned names, and --no-remove protects a MySQL that is already there.
INSTALLERS = {
    "apt-get": (
        ["install", "-y", "--no-install-recommends", "--no-remove"],
        {
            "mariadb": ["^mariadb-server-core", "^mariadb-client-core"],
            "db_bench": ["rocksdb-tools"],
            "pgbench": ["postgresql"],
            "myrocks": ["mariadb-plugin-rocksdb"],
        },
    ),
    "dnf": (
        ["install", "-y"],
        {
            "mariadb": ["mariadb-server"],
            "postgresql": ["postgresql-server"],
            "pgbench": ["postgresql-contrib"],
            "db_bench": ["rocksdb-tools"],
            "myrocks": ["mariadb-rocksdb-engine"],
        },
    ),
    "zypper": (["install", "-y"], {"mariadb": ["mariadb", "mariadb-client"]}),
    "pacman": (["-S", "--needed", "--noconfirm"], {}),
    "apk": (["add"], {"mariadb": ["mariadb", "mariadb-client"]}),
}


def version_of(shell: Shell, tool: str) -> str:
    """A tool's version, or "installed" if it tells none. Empty if it is not installed."""
    script = 'command -v "$1" >/dev/null && { "$1" --version || "$1" version; } 2>/dev/null'
    done = shell.attempt(script, tool)
    if done.status:
        return ""
    version = re.search(r"\d+\.\d[\w.+-]*", done.out)
    return version[0] if version else "installed"


def find_tools(shell: Shell) -> dict[str, str]:
    """The version of each workload's tools and of each database. Empty for one that is absent."""
    versions = {}
    for workload in all_workloads().values():
        for tool in workload.tools:
            if tool not in versions:
                versions[tool] = version_of(shell, tool)
    for name, database in all_databases().items():
        build = database.find(shell)
        versions[name] = build.version if build else ""
    return versions


def missing(tools: Mapping[str, str]) -> list[str]:
    """The absent tools that a first benchmark needs. One database server is enough."""
    lacking = [name for name, version in tools.items() if not version and name in BASICS]
    if not any(tools.get(name) for name in all_databases()):
        lacking.append("mariadb")
    return lacking


def find_installer(shell: Shell) -> str:
    """The host's package manager. Empty if it is none of INSTALLERS."""
    script = 'for name; do command -v "$name" >/dev/null && echo "$name" && break; done'
    return shell.attempt(script, *INSTALLERS).out.strip()


def install_commands(installer: str, tools: Iterable[str]) -> list[list[str]]:
    """The commands that install these tools' packages, as root. Empty where we know no way."""
    tools = list(tools)
    has_no_package = any(tool in all_databases() for tool in set(tools) - PACKAGED_DATABASES)
    if installer not in INSTALLERS or not tools or has_no_package:
        return []
    arguments, packages = INSTALLERS[installer]
    command = [installer, *arguments]
    for tool in tools:
        command += packages.get(tool, [tool])
    if installer == "apt-get":
        return [["apt-get", "update"], command]
    return [command]


def install_line(installer: str, tools: Iterable[str], root: bool) -> str:
    """One line for the user to paste, which installs these tools. Empty where we know no way."""
    packaged = []
    unpackaged = []
    for tool in tools:
        if tool in ELSEWHERE:
            unpackaged.append(ELSEWHERE[tool])
        else:
            packaged.append(tool)
    commands = [*map(quote, install_commands(installer, packaged)), *unpackaged]
    if not root:
        commands = [f"sudo {command}" for command in commands]
    return " && ".join(commands)


def remedy(facts: HostFacts, tools: Iterable[str]) -> str:
    """A sentence that tells the user how to get these tools onto a host."""
    line = install_line(facts.get("installer", ""), tools, facts.get("root", False))
    if not line:
        return "Install it, or add its folder to the host."
    return f"Run there: {line}"
