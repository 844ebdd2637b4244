"""What the JSON fields of runs and hosts hold.

These keys are in users' databases and backups, also for runs that are under way. Add new ones
freely, but never rename one or change what it means.
"""

from typing import Any, Literal, NotRequired, TypedDict


class RunOptions(TypedDict, total=False):
    """How a run goes about its work. It is set at launch, and changes no condition."""

    # The plan's flags of the same names.
    allow_mismatch: bool
    keep_on_failure: bool
    reuse_data: bool
    skip_preflight: bool
    wait_for_boot: bool

    varied: list[str]  # the keys that any variant of the plan asks for
    first: bool  # this run checks the host's other variants before it begins
    loaded: bool  # an earlier round should have left a copy of the data
    drop_caches: bool
    boot: Literal["restart", "wait"]  # benchsite reboots the host, or waits for someone to
    without: list[str]  # other variants' boot parameters, which must not be in force
    profiles: list[str]  # the kinds of profile to take
    profile_only: list[Any]  # [test, threads]: the one cell to profile, with nothing measured


# A reboot that is under way has the boot id that the host must leave, the command that makes it
# leave, and the time at which it was told to. One that has ended has only `over`.
Restart = TypedDict(
    "Restart", {"from": str, "command": str, "at": float, "over": bool}, total=False
)


class RunState(TypedDict, total=False):
    """What the steps of a run leave for later steps, which another worker may take."""

    restart: Restart
    mounted: bool  # the scratch device has been formatted and mounted
    cgroup: str  # the folder of the cgroup that limits memory
    caches_dropped: bool
    words: dict[str, str]  # what the host said when a key was set, by key
    client_folder: str  # the run's folder on the client's host
    address: str  # where a client on another host reaches the server
    port: int
    restored: bool  # the data comes from a copy, and is not loaded
    server: str  # the name of the server's job, once the server has been restarted
    counted: list[Any]  # [step, the server's counters when that step began]
    kept: bool  # the failed run's files were left for someone to look at


class Step(TypedDict):
    """One step of a run."""

    do: str  # a value of workers.runner.steps.Action
    label: str
    seconds: float  # an estimate
    condition: NotRequired[str]  # the name of the condition to apply
    kind: NotRequired[str]  # of the profile to take
    test: NotRequired[str]
    threads: NotRequired[int | None]


class DiskFacts(TypedDict):
    """One disk of a host."""

    name: str
    bytes: int
    model: str
    rotational: bool


class CopyFacts(TypedDict):
    """One copy of loaded data on a host."""

    name: str
    bytes: int
    about: str


class InstallationFacts(TypedDict):
    """One database build on a host, beside the one that it uses by default."""

    database: str
    version: str
    folder: str


class HostFacts(TypedDict, total=False):
    """What the last check of a host found. It is empty for a host that was never checked."""

    observed: dict[str, str]  # the conditions, outside any run
    ours: bool  # benchsite itself runs on this machine
    root: bool  # benchsite signs in as root
    no_root: str  # why commands cannot run as root, or nothing if they can
    work_dir: str
    disks: list[DiskFacts]
    copies: list[CopyFacts]
    boot_method: str  # how it can boot a kernel once, or nothing if it cannot
    kernel: list[str]  # the installed releases
    filesystem: list[str]  # the file systems that it can make
    io_scheduler: list[str]  # those that its disks offer
    installations: list[InstallationFacts]
    tools: dict[str, str]  # each tool's version, or nothing if it is not installed
    installer: str  # the package manager
    missing: list[str]  # the tools that a first benchmark lacks
    install: str  # the command that installs those
    install_more: dict[str, str]  # the command that installs each absent tool
