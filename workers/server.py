"""A run's private database server, from its first start to its clean stop."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from runs.conditions import SETTING, canonical
from runs.workloads.base import Needs, Target
from workers.conditions import wrapped
from workers.conditions.base import Mismatch
from workers.databases import all_databases
from workers.databases.base import Network
from workers.errors import HostError
from workers.hosts import tools
from workers.rig import Rig
from workers.shell.jobs import Job, gist

NAMES_THE_HOST = (
    r"^hostname|(general|slow_query)_log_file|^(log_bin|relay_log)\w*(name|index)|^wsrep_node"
)
START_SECONDS = 1800  # a large buffer pool or redo log takes minutes to lay out


class Server:
    def __init__(self, rig: Rig, target: Target, jobs: str, network: Network | None = None) -> None:
        """The names of its jobs begin with the path `jobs`."""
        self.rig, self.shell, self.jobs, asked = rig, rig.shell, jobs, rig.requested
        kind = all_databases()[asked["database"]]
        if not (build := kind.find(self.shell, asked.get("build", ""))):
            remedy = tools.remedy(rig.host.facts, [kind.name])
            where = f" in {asked['build']}." if "build" in asked else f". {remedy}"
            raise HostError(f"The host has no {kind.title} server and client{where}")
        self.database = kind(self.shell, build, target, asked.get("engine", ""), network)
        self.settings = {
            k.removeprefix(SETTING): v for k, v in asked.items() if k.startswith(SETTING)
        }

    def _job(self, name: str) -> Job:
        return Job(self.shell, self.jobs + name)

    @property
    def job(self) -> Job:
        return self._job(self.rig.state.get("server", "server"))

    def start(self, needs: Needs, initialise: bool, prefix: Sequence[str] = ()) -> None:
        cores = self.database.for_cores if self.rig.options.get("keep_on_failure") else {}
        self.database.configure(cores | self.settings, needs)
        if initialise:
            job = self._job("initialise")
            job.start(wrapped(self.rig, "server", [self.database.initialise_command()]))
            job.finish(f"Setting up {self.database.title}", START_SECONDS)
        if self.rig.options.get("keep_on_failure"):
            prefix = ["sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *prefix]
        command = wrapped(self.rig, "server", [[*prefix, *self.database.serve_command()]])
        self.job.start(command, quits=not self.database.one_process)
        while not self.database.ready():
            state = self.job.look()
            if state.kind != "running" or state.age > START_SECONDS:
                said = gist(self.job.output(20_000))
                if "ha_rocksdb" in said:
                    said += (
                        f"\nMyRocks is missing. {tools.remedy(self.rig.host.facts, ['myrocks'])}"
                    )
                raise HostError(f"The server {state}:\n{said}")
            self.shell.sleep(min(0.1 + state.age / 20, 5))

    def restart(
        self, needs: Needs, meanwhile: Callable[[], None] = lambda: None, prefix: Sequence[str] = ()
    ) -> None:
        """Once in a step, however often the step is repeated."""
        assert self.rig.lease
        if self.rig.state.get("server") != (name := f"server-{self.rig.lease.run.step}"):
            self._stop()
            meanwhile()
            self.rig.remember(server=name)
        self.start(needs, False, prefix)

    def _stop(self) -> None:
        if self.job.look().kind == "running":
            script = 'kill -s "$1" "$2"'
            with suppress(HostError):  # it is on its way down already
                self.shell.script(script, self.database.stop_signal, self.database.pid())
        while self.job.look().kind == "running":  # flushing a large cache takes as long as it takes
            self.shell.sleep(0.25)
        self.job.finish("The server", 0)

    def fate(self) -> str:
        """A client only knows that it lost its server. The server's log knows why."""
        if (state := self.job.look()).kind == "running":
            return ""
        return f"\nThe database server {state}:\n{gist(self.job.output(20_000))}"

    def build(self) -> dict[str, str]:
        found = self.database.build
        digest = self.shell.run("sha256sum", found.server, timeout=600).split()[0]
        return {"database": f"{self.database.title} {found.version}", "database_sha256": digest}

    def observe(self) -> dict[str, str]:
        self.rig.server_pid = self.database.pid()
        return self.build() | {
            SETTING + k: v
            for k, v in self.database.variables().items()
            if k in self.settings or not re.search(NAMES_THE_HOST, k)
        }

    def mismatches(self, observed: Mapping[str, str]) -> Iterator[Mismatch]:
        variables = {
            k.removeprefix(SETTING): v for k, v in observed.items() if k.startswith(SETTING)
        }
        return self.database.mismatches(self.settings, variables, self.job.output(200_000))

    def shape(self) -> dict[str, Any]:
        """All about the server that decides what loaded data looks like on disk."""
        affecting = {
            SETTING + name: value
            for name, value in self.settings.items()
            if re.search(self.database.load_affecting, name)
        }
        return self.build() | canonical(affecting | {"engine": self.database.engine})
