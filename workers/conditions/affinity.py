"""Which CPUs the server and the client may use. This changes nothing on the host."""

from runs.workloads.base import Command
from workers.conditions.base import Condition, Option
from workers.conditions.cpus import cpu_list
from workers.rig import Rig

LIST = r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?){0,200}"


class Affinity(Condition):
    order = 70
    options = (
        Option("server_cpus", "Server's CPUs", LIST, "0-3"),
        Option("client_cpus", "Client's CPUs", LIST, "4-7"),
    )

    def wrap(self, rig: Rig, role: str) -> Command:
        cpus = rig.requested.get(f"{role}_cpus")
        return ["taskset", "-c", cpus] if cpus else []

    def observe(self, rig: Rig) -> dict[str, str]:
        asks = {
            "server_cpus": ["taskset", "-pc", rig.server_pid],
            "client_cpus": [*self.wrap(rig, "client"), "sh", "-c", "taskset -pc $$"],
        }
        found = {}
        for key in asks.keys() & set(rig.options.get("varied", ())):
            shell = rig.client.shell if key == "client_cpus" else rig.shell
            done = shell.attempt('"$@"', *asks[key])
            found[key] = done.out.rpartition(":")[2].strip() if done.status == 0 else ""
            rig.note(key, done.err.strip())
        return found

    def same(self, key: str, asked: str, found: str) -> bool:
        return cpu_list(asked) == cpu_list(found)


CONDITION = Affinity()
