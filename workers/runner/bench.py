"""What each step does on the host. Any of them may be run again after an interruption."""

from functools import cached_property
from posixpath import dirname
from typing import Any

from runs import conditions as spelling
from runs.models import Host, Kernel, MountOptions
from workers.conditions import all_conditions, observe
from workers.conditions.base import Mismatch
from workers.errors import HostError
from workers.hosts import copies
from workers.runner import measuring, preflight
from workers.runner.restore import undo_changes
from workers.shell import jobs
from workers.stage import Stage
from workers.telemetry import profiling

OF_CLIENT = ("kernel", "boot_params", "cpu", "cpus_online", "microcode", "governor", "busy_cpus")


class Bench(Stage):
    def preflight(self) -> None:
        preflight.preflight(self.rig)

    def apply(self) -> None:
        condition = all_conditions()[self.run.steps[self.run.step]["condition"]]
        # An administrator may have taken a permission back since the launch.
        for key, why in condition.objections(self.run.host, self.run.requested):
            raise HostError(f"{key}: {why}")
        condition.apply(self.rig)

    @cached_property
    def _identity(self) -> dict[str, Any]:
        """All that two runs must share to share their loaded data."""
        options = {name: getattr(self.workload, name) for name in self.workload.data_options}
        tools = (
            self.server.shape() if self.server else preflight.tool_versions(self.rig, self.workload)
        )
        return {"workload": self.workload.name, **{k: v for k, v in options.items() if v}, **tools}

    @property
    def _copy(self) -> str:
        return copies.path_of(dirname(self.run.folder), self._identity)

    @property
    def _long(self) -> float:
        return 3600 + 50 * self.workload.load_seconds()

    def find_data(self) -> None:
        reuse = self.run.options.get("reuse_data", False)
        if "restored" not in self.run.state:
            restored = reuse and copies.exists(self.shell, self._copy)
            preflight.check_space(self.rig, self.workload, copied=reuse and not restored)
            self.rig.remember(restored=restored)
        if self.run.state["restored"]:
            self.on_server("copying", [copies.copy_command(self._copy, self.store)], self._long)

    def start_database(self) -> None:
        needs = self.workload.database_needs()
        assert self.server and needs
        self.server.start(needs, initialise=not self.run.state["restored"])

    def verify(self) -> None:
        observed = preflight.tool_versions(self.rig.client, self.workload)
        observed["data"] = "restored from a copy" if self.run.state["restored"] else "loaded"
        observed |= {"command": spelling.masked(self.target.command)} if self.target.command else {}
        observed |= self.server.observe() if self.server else {}
        observed |= observe(self.rig)
        if self.run.client:
            theirs = observe(self.rig.client)
            observed |= {f"client.{key}": theirs[key] for key in OF_CLIENT if key in theirs}
        findings = [m for c in all_conditions().values() for m in c.mismatches(self.rig, observed)]
        findings += self.server.mismatches(observed) if self.server else ()
        if unconfirmed := [f"{m.asked} ({m.found})" for m in findings if not m.certain]:
            observed["unconfirmed"] = "; ".join(unconfirmed)
        self.lease.write(
            observed={k: self.masked(v) for k, v in spelling.without_secrets(observed).items()},
            kernel=Kernel.of(observed),
            mount_options=MountOptions.of(observed),
        )
        self._fail_on([str(m) for m in findings if m.certain])

    def _fail_on(self, mismatches: list[str]) -> None:
        if mismatches:
            self.lease.write(mismatch="\n".join(mismatches))
            if not self.run.options.get("allow_mismatch"):
                raise HostError(f"What the plan asked for is not in force.\n{self.run.mismatch}")

    def load(self) -> None:
        for name, text in self.workload.files().items():
            self.client_shell.put(f"{self.target.folder}/{name}", text)
        if not self.run.state["restored"]:
            self.on_client("load", self.workload.load(self.target, self.seed()), self._long)
        if self.server and (engine := self.server.database.engine_in_use()):
            self.lease.write(observed=self.run.observed | {"engine": engine})
            if (asked := self.run.requested.get("engine", engine)) != engine:
                self._fail_on(
                    [*self.run.mismatch.splitlines(), str(Mismatch("engine", asked, engine))]
                )

    def keep_data(self) -> None:
        """The run that loaded then starts as cold as those that will restore."""
        if self.run.state["restored"]:
            return
        if self.server and (needs := self.workload.database_needs()):
            self.server.restart(needs, self._keep_copy)
        else:
            self._keep_copy()

    def _keep_copy(self) -> None:
        about = ", ".join(f"{k}={v}" for k, v in self._identity.items() if "sha256" not in k)
        self.on_server("copying", [copies.copy_command(self.store, self._copy, about)], self._long)
        listed = copies.listing(self.shell, dirname(self.run.folder))
        with self.lease.writing():
            host = Host.objects.filter(pk=self.run.host_id)
            host.update(facts=host.get().facts | {"copies": listed})

    def settle(self) -> None:
        if self.server:
            self.on_server("settling", self.server.database.settle_commands(), self._long)

    def measure(self) -> None:
        measuring.measure(self)

    def profile(self) -> None:
        profiling.profile(self)

    def tidy(self) -> None:
        run = self.run
        if (
            run.outcome == "failed"
            and run.options.get("keep_on_failure")
            and "kept" not in run.state
        ):
            for rig in {self.rig, self.rig.client}:
                jobs.stop_all(rig.shell, f"{rig.folder}/jobs")
            self.rig.remember(kept=True)
            raise HostError(
                f"the plan keeps a failed run's files: see {run.folder} and {self.rig.data}"
            )
        if (client := self.rig.client) is not self.rig:
            jobs.stop_all(client.shell, f"{client.folder}/jobs")
            client.shell.run("rm", "-rf", client.folder, timeout=1800)
        jobs.stop_all(self.shell, f"{self.run.folder}/jobs")
        undo_changes(self.rig, self.lease)
        self.shell.run("rm", "-rf", self.run.folder, timeout=1800)
