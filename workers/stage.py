"""Where a run takes place: its hosts, its folders and its server."""

import random
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from django.utils.crypto import salted_hmac

from runs.models import Host, Registered
from runs.workloads import workload_from
from runs.workloads.base import Command, Target
from workers.conditions import wrapped
from workers.databases.base import Network
from workers.disks.devices import free_in
from workers.errors import HostError
from workers.hosts.survey import work_dir
from workers.lease import Lease
from workers.rig import Rig
from workers.server import Server
from workers.shell import Shell, shell_for
from workers.shell.jobs import Job


class Stage:
    def __init__(self, lease: Lease) -> None:
        self.lease, self.run = lease, lease.run
        self.workload = workload_from(self.run.variant.workload)
        self.shell = shell_for(self.run.host, lease.tick)
        self.client_shell = (
            shell_for(self.run.client, lease.tick) if self.run.client else self.shell
        )
        self.attached = False
        self.uploaded: set[str] = set()

    def attach(self) -> None:
        if self.attached:
            return
        run = self.run
        if not run.folder:
            self.lease.write(folder=self._new_folder(self.shell, run.host))
        if not hasattr(self, "rig"):
            self.rig = Rig(self.shell, run.host, run.folder, self.lease)
        self.rig.attach()
        # A client that never answered has nothing to tidy.
        if run.client and (not run.outcome or "client_folder" in run.state):
            if "client_folder" not in run.state:
                self.rig.remember(client_folder=self._new_folder(self.client_shell, run.client))
            self.rig.client = Rig(self.client_shell, run.client, run.state["client_folder"])
            self.rig.client.attach(run.epoch)
        self.attached = True

    def _new_folder(self, shell: Shell, host: Host) -> str:
        # Several sites may share a host, so the id alone is not unique.
        return f"{work_dir(shell, host)}/run-{self.run.pk}-{secrets.token_hex(3)}"

    def close(self) -> None:
        self.shell.close()
        self.client_shell.close()
        self.attached = False

    @cached_property
    def network(self) -> Network | None:
        if not self.run.client or not self.workload.database_needs():
            return None
        if "port" not in self.run.state:
            # By default, the address at which we reached the host.
            reached = self.shell.script('set -- $SSH_CONNECTION; echo "$3"').strip()
            if not (address := self.run.host.listen_address or reached):
                raise HostError("The host does not tell its address: give it one for clients.")
            taken = "".join(self.shell.read("/proc/net/tcp", "/proc/net/tcp6").values())
            ports = (
                p for p in random.sample(range(20000, 30000), 500) if f":{p:04X} " not in taken
            )
            self.rig.remember(address=address, port=next(ports))
        return Network(self.run.state["address"], self.run.state["port"], self._password)

    @property
    def store(self) -> str:
        """The loaded data, on the server's side."""
        return Target(self.run.folder, self.rig.data).store

    @cached_property
    def server(self) -> Server | None:
        if not self.workload.database_needs():
            return None
        where = Target(self.run.folder, self.rig.data)
        return Server(self.rig, where, f"{self.run.folder}/jobs/", self.network)

    @cached_property
    def target(self) -> Target:
        client = self.rig.client
        connection = self.server.database.connection if self.server else None
        if connection and self.run.client:
            connection = replace(connection, client=connection.client.rpartition("/")[2])
        command = ""
        if name := self.workload.registered():
            if not (registered := Registered.objects.filter(name=name).first()):
                raise HostError(f"The command {name!r} is no longer registered.")
            command = registered.line
        return Target(client.folder, client.data, connection, command)

    def seed(self) -> int:
        """Repeatable from the plan's seed, and new for each repetition and step."""
        assert self.run.plan
        label = self.run.steps[self.run.step]["label"]
        return random.Random(f"{self.run.plan.seed} {self.run.repetition} {label}").randint(
            1, 2**30
        )

    def job(self, name: str, on_server: bool = False) -> Job:
        """Each step has names of its own."""
        rig = self.rig if on_server else self.rig.client
        return Job(rig.shell, f"{rig.folder}/jobs/{self.run.step}-{name}")

    def start(
        self, job: Job, commands: Sequence[Command], around: Callable[[Command], Command] = list
    ) -> None:
        """As the benchmark's client."""
        names = ("MYSQL_PWD", "PGPASSWORD")
        passwords = [f"{name}={self.network.password}" for name in names] if self.network else []
        job.start(
            [around(command) for command in wrapped(self.rig, "client", commands)],
            passwords,
            bounded=True,
        )

    def finish(self, job: Job, limit: float) -> str:
        try:
            return self.masked(job.finish(self.workload.name, limit))
        except HostError as error:
            raise HostError(self.masked(f"{self._trouble()}{error}")) from None

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """For a step that relies on the conditions that were read back, and on the server."""
        try:
            if self._rebooted():  # which undoes mounts and tunables
                raise HostError("Nothing more is measured.")
            yield
        except HostError as error:
            cause = "The host rebooted during the run. " * self._rebooted()
            fate = self.server.fate() if self.server else ""
            raise HostError(self.masked(f"{cause}{error}{fate}")) from None

    def _rebooted(self) -> bool:
        then = self.run.observed.get("boot_id")
        return bool(then) and then != self.rig.boot_id()

    def _trouble(self) -> str:
        """Causes that a tool's own words hide."""
        if self.shell.attempt("systemctl is-system-running").out.strip() == "stopping":
            return "The host is being rebooted or shut down. "
        free = min(free_in(self.shell, folder) for folder in (self.rig.data, self.run.folder))
        return "The disk is full. " * (free < 4 * 2**20)

    def on_client(self, name: str, commands: Sequence[Command], limit: float) -> None:
        if commands:
            self.start(self.job(name), commands)
            self.finish(self.job(name), limit)

    def on_server(self, name: str, commands: Sequence[Command], limit: float) -> None:
        if commands:
            self.job(name, True).start(commands)
            self.job(name, True).finish(name.capitalize(), limit)

    def masked(self, text: str) -> str:
        """For what every reader sees. A folder's path may hold the SSH user's name."""
        state = self.run.state
        private = {self.run.folder: "RUN", state.get("client_folder"): "RUN"}
        if self.run.client:
            private[state.get("address")] = "SERVER"
        for secret, shown in (private | {self._password: "(hidden)"}).items():
            text = text.replace(secret, shown) if secret else text
        return text

    @property
    def _password(self) -> str:
        """Derived, so that it is stored nowhere."""
        return salted_hmac("database", self.run.folder, algorithm="sha256").hexdigest()[:32]
