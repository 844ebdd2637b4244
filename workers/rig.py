"""A host as the conditions see it, and the only way in which they act as root."""

from functools import cached_property
from typing import Any, Unpack

from runs.models import Change, Host
from runs.models.stored import RunOptions, RunState
from workers.boot_ids import BOOT_ID, own_boot_ids
from workers.errors import HostError
from workers.lease import Lease
from workers.shell import Shell
from workers.shell.base import FENCED, TIMEOUT, Done

REFUSED = 96

_ATTACH = f"""
umask 077
mkdir -p "$1/jobs" && cd "$1" || exit
read -r epoch 2>/dev/null <epoch
[ "${{epoch:-0}}" -le "$2" ] || exit {FENCED}
[ "$epoch" = "$2" ] && exit
# On a full disk, the spare makes room for the worker that has come to clear it.
rm -f spare; echo "$2" >epoch.new && mv epoch.new epoch || exit
head -c 65536 /dev/zero 2>/dev/null >spare || true
"""
# The boot id is checked on the host, with every command, so no stale fact can get around it.
# The lock makes an undo wait for a command that a cancel or a lost connection left running.
_AS_ROOT = f"""
read -r boot <{BOOT_ID} || exit {REFUSED}
case " $1 " in *" $boot "*)
    echo "benchsite runs on this machine, and never reboots, formats or retunes it." >&2
    exit {REFUSED}
esac
exec 9<"$2" && flock 9 && cd "$2" || exit {REFUSED}
script=$3
shift 3
set -- env LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \\
    sh -c "$script" sh "$@"
if [ "$(id -u)" != 0 ]; then
    sudo -n env true || exit {REFUSED}
    set -- sudo -n "$@"
fi
"$@" 9<&-
"""
# tee names the file and the cause. A shell's own redirection says only "I/O error".
_WRITE = 'while [ $# -gt 0 ]; do echo "$2" | tee "$1" >/dev/null; shift 2; done'
# Only root may move a process into a cgroup. The command itself then runs as the user.
_JOIN = """
if [ "$(id -u)" = 0 ]; then echo $$ >"$0"; else echo $$ | sudo -n tee "$0" >/dev/null; fi &&
exec "$@"
"""


class Rig:
    """One host as a condition sees it: a shell, a folder, root, and a place to record undos.

    A rig knows nothing of workloads, servers or steps. A `Stage` adds those, and has one rig
    for each of its hosts. A rig without a lease, such as that of a host check, belongs to no
    run: nothing is requested of it, and it stores nothing.
    """

    def __init__(self, shell: Shell, host: Host, folder: str, lease: Lease | None = None) -> None:
        self.shell = shell
        self.host = host
        self.folder = folder
        self.lease = lease
        self.requested: dict[str, str] = {}
        self.options: RunOptions = {}
        self.state: RunState = {}
        if lease:
            self.requested = lease.run.requested
            self.options = lease.run.options
            self.state = lease.run.state
        self.server_pid = ""
        self.client = self  # where the benchmark's tool runs

    @property
    def run_name(self) -> str:
        """The last part of the run's folder, which no other run on the host shares."""
        return self.folder.rpartition("/")[2]

    @property
    def data(self) -> str:
        """A folder on the file system under test."""
        if "data_dir" in self.requested:
            data_dir = self.requested["data_dir"].rstrip("/")
            return f"{data_dir}/benchsite-{self.run_name}"
        if self.lease:
            return f"{self.folder}/data"
        return self.folder

    def reads_the_data(self, role: str) -> bool:
        """Whether this role reads the data: the "server", or the "client" where there is none."""
        if "database" in self.requested:
            return role == "server"
        return role != "server"

    def attach(self, epoch: int = 0) -> None:
        """Makes the run's folder ours, which shuts out any worker that held the run before."""
        if self.lease:
            epoch = self.lease.run.epoch
        self.shell.fence(None)
        self.shell.script(_ATTACH, self.folder, str(epoch))
        self.shell.fence(f"{self.folder}/epoch", epoch)

    def reconnect(self) -> None:
        """Connects and attaches anew, as a reboot requires.

        A connection from before the reboot would hang, and the folder may have been on tmpfs.
        """
        self.shell.close()
        self.attach()

    def boot_id(self) -> str:
        return self.shell.read(BOOT_ID)[BOOT_ID]

    @cached_property
    def no_root(self) -> str:
        """Why commands cannot run as root. Empty if they can."""
        done = self._as_root("true")
        return done.said if done.status else ""

    def _as_root(self, script: str, *args: str, timeout: float = TIMEOUT) -> Done:
        spared = " ".join(own_boot_ids())
        return self.shell.attempt(_AS_ROOT, spared, self.folder, script, *args, timeout=timeout)

    def attempt_as_root(self, script: str, *args: str, timeout: float = TIMEOUT) -> Done:
        """Runs a script as root. The script may fail, but being refused root is a HostError."""
        done = self._as_root(script, *args, timeout=timeout)
        if done.status == REFUSED:
            raise HostError(done.said)
        return done

    def as_root(self, script: str, *args: str, timeout: float = TIMEOUT) -> str:
        """Runs a script as root, where it must succeed. Returns what it printed."""
        done = self.attempt_as_root(script, *args, timeout=timeout)
        if done.status:
            raise HostError(done.said)
        return done.out

    def write(self, values: dict[str, str]) -> str:
        """Writes each file as root. Returns the kernel's objections."""
        arguments = []
        for path, value in values.items():
            arguments += [path, value]
        done = self.attempt_as_root(_WRITE, *arguments)
        return done.err.replace("tee: ", "").strip()

    def within_cgroup(self, group: str) -> list[str]:
        """What to put before a command, to run it in a cgroup that `as_root` has made."""
        return ["sh", "-c", _JOIN, f"{group}/cgroup.procs"]

    def record(self, condition: str, what: str, before: Any) -> Any:
        """Stores how to undo a change. Call it before changing `what`.

        If a repeated step records `what` again, the first record stands. Returns its `before`.
        """
        if not self.lease:
            return before
        undo = {"condition": condition, "before": before, "boot_id": self.boot_id()}
        with self.lease.writing():
            change, _ = Change.objects.get_or_create(run=self.lease.run, what=what, defaults=undo)
        return change.before

    def has_recorded(self, what: str) -> bool:
        """Whether the run has already stored how to undo a change to `what`."""
        return self.lease is not None and self.lease.run.changes.filter(what=what).exists()

    def remember(self, **state: Unpack[RunState]) -> None:
        """Stores these values for a later step, which another worker may run."""
        self.state.update(state)
        if self.lease:
            self.lease.write(state=self.state)

    def note(self, key: str, words: str) -> None:
        """Keeps what the host said about a key, to quote if it turns out not to be in force."""
        if words:
            self.remember(words=self.state.get("words", {}) | {key: words[-2000:]})

    def words(self, key: str) -> str:
        """What note() has kept about a key."""
        return self.state.get("words", {}).get(key, "")
