import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runs.models import Change, Host
from runs.workloads.base import Command
from workers.errors import HostError
from workers.rig import Rig

Values = Mapping[str, str]


@dataclass(frozen=True)
class Option:
    """A key that a plan can set."""

    key: str
    title: str
    pattern: str  # all that a value may hold: it goes on to places that have no quoting
    example: str
    needs: Host.Permission | None = None
    refuses: str = ""  # a pattern for what must not be anywhere in a value
    aliases: Values = field(default_factory=dict)
    entries: str = ""  # for a table of values, the pattern of its names

    def check(self, value: str) -> str:
        value = self.aliases.get(value.lower(), value)
        if not re.fullmatch(self.pattern, value, re.ASCII):
            raise ValueError(f"{value[:60]!r} is not valid here: write it like {self.example}")
        if self.refuses and (found := re.search(self.refuses, value)):
            raise ValueError(f"must not hold {found[0].strip(', ')!r}, which reaches beyond a run")
        return value

    @property
    def choices(self) -> list[str]:
        return self.pattern.split("|") if re.fullmatch(r"[a-z |-]+", self.pattern) else []

    def keys_in(self, requested: Values) -> list[str]:
        return [key for key in requested if key.partition(".")[0] == self.key]


class Mismatch(NamedTuple):
    key: str
    asked: str
    found: str
    words: str = ""  # the kernel's or the server's own
    certain: bool = True  # if not, it was passed on but its effect cannot be read

    def __str__(self) -> str:
        said = "".join(f"\n    {line}" for line in self.words.splitlines())
        return f"{self.key}: asked for {self.asked}, found {self.found or 'nothing'}.{said}"


class Condition:
    """Applied in `order`, and restored in reverse. Each method must be safe to repeat."""

    options: tuple[Option, ...] = ()
    order = 50
    label = ""  # of the step that applies it
    seconds = 0.3

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def asked(self, requested: Values) -> dict[str, str]:
        return {k: requested[k] for option in self.options for k in option.keys_in(requested)}

    def survey(self, rig: Rig) -> dict[str, Any]:
        """For the host check. A list under an option's key gives the form its choices."""
        return {}

    def objections(self, host: Host, requested: Values) -> Iterator[tuple[str, str]]:
        """Why this host cannot be given what is asked, by key."""
        for option in self.options:
            if option.needs and option.keys_in(requested) and (why := host.refusal(option.needs)):
                yield option.key, why

    def wanted(self, requested: Values, options: Mapping[str, Any]) -> bool:
        return bool(self.label and self.asked(requested))

    def apply(self, rig: Rig) -> None:
        """Calls rig.record() before each change. What the host refuses shows as a mismatch."""

    def restore(self, rig: Rig, change: Change) -> None:
        raise NotImplementedError

    def wrap(self, rig: Rig, role: str) -> Command:
        """What to put before the command of the "server" or the "client"."""
        return []

    def observe(self, rig: Rig) -> dict[str, str]:
        return {}

    def same(self, key: str, asked: str, found: str) -> bool:
        return asked == found

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        for key, asked in self.asked(rig.requested).items():
            if not self.same(key, asked, observed.get(key, "")):
                yield Mismatch(key, asked, observed.get(key, ""), rig.words(key))


class Tunable(Condition):
    """A condition that is the content of files under /sys or /proc/sys."""

    files: Values = {}  # by key; a * matches as in the shell

    def apply(self, rig: Rig) -> None:
        for key, value in self.asked(rig.requested).items():
            self.write(rig, key, dict.fromkeys(self.read(rig, self.files[key]), value))

    def observe(self, rig: Rig) -> dict[str, str]:
        return {key: agreed(self.read(rig, pattern)) for key, pattern in self.files.items()}

    def read(self, rig: Rig, *patterns: str) -> dict[str, str]:
        """Of a list of choices, the one in brackets."""
        texts = rig.shell.read(*patterns).items()
        return {
            p: m[1] if (m := re.search(r"\[(.*)]", t)) else " ".join(t.split()) for p, t in texts
        }

    def write(self, rig: Rig, key: str, values: Values, undo: bool = True) -> None:
        now = self.read(rig, *values)
        if not now:
            return rig.note(key, "This host has no such switch.")
        changes = {path: value for path, value in values.items() if now.get(path, value) != value}
        for path in changes if undo else ():
            rig.record(self.name, path, now[path])
        if changes:
            rig.note(key, rig.write(changes))

    def restore(self, rig: Rig, change: Change) -> None:
        def differs() -> bool:
            return self.read(rig, change.what).get(change.what, change.before) != change.before

        if change.boot_id == rig.boot_id() and differs():  # a reboot has undone it otherwise
            said = rig.write({change.what: change.before})
            if differs():
                raise HostError(f"It would not go back to {change.before}. {said}")


def agreed(values: Values) -> str:
    """The value of several CPUs or disks: one, unless they differ."""
    return ", ".join(sorted(set(values.values())))
