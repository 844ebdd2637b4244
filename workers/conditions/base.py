"""What every condition has in common, and the simplest kind of condition."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from runs.models import Change, Host
from runs.models.stored import HostFacts, RunOptions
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
        """The value as it is stored, with an alias resolved. ValueError if it is not allowed."""
        value = self.aliases.get(value.lower(), value)
        if not re.fullmatch(self.pattern, value, re.ASCII):
            raise ValueError(f"{value[:60]!r} is not valid here: write it like {self.example}")
        if self.refuses:
            refused = re.search(self.refuses, value)
            if refused:
                word = refused[0].strip(", ")
                raise ValueError(f"must not hold {word!r}, which reaches beyond a run")
        return value

    @property
    def choices(self) -> list[str]:
        """The values to offer in the form, if the pattern is only a list of them."""
        if re.fullmatch(r"[a-z |-]+", self.pattern):
            return self.pattern.split("|")
        return []

    def keys_in(self, requested: Values) -> list[str]:
        """The requested keys that belong to this option: its own, or those of its table."""
        return [key for key in requested if key.partition(".")[0] == self.key]


class Mismatch(NamedTuple):
    """Something that a plan asked for, and that was not found to be in force."""

    key: str
    asked: str
    found: str
    words: str = ""  # the kernel's or the server's own
    certain: bool = True  # if not, it was passed on but its effect cannot be read

    def __str__(self) -> str:
        summary = f"{self.key}: asked for {self.asked}, found {self.found or 'nothing'}."
        return "\n    ".join([summary, *self.words.splitlines()])


class Condition:
    """Something about a host that a run sets, reads back, and restores.

    Conditions are applied in `order`, and restored in reverse. Each method must be safe to repeat.
    """

    # Runs store this name in their steps and their undos, so it must never change.
    name: str
    options: tuple[Option, ...] = ()
    order = 50
    label = ""  # of the step that applies it
    seconds = 0.3  # that this step should take

    def __init_subclass__(cls) -> None:
        """A condition that was written for 0.1.0 declares no name, and goes by its class's."""
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def asked(self, requested: Values) -> dict[str, str]:
        """The part of what a run requests that is for this condition."""
        asked = {}
        for option in self.options:
            for key in option.keys_in(requested):
                asked[key] = requested[key]
        return asked

    def survey(self, rig: Rig) -> HostFacts:
        """Facts for the host check. A list under an option's key gives the form its choices."""
        return {}

    def objections(self, host: Host, requested: Values) -> Iterator[tuple[str, str]]:
        """Why this host cannot be given what is asked, by key."""
        for option in self.options:
            if option.needs and option.keys_in(requested):
                refusal = host.refusal(option.needs)
                if refusal:
                    yield option.key, refusal

    def wanted(self, requested: Values, options: RunOptions) -> bool:
        """Whether a run needs a step that applies this condition."""
        return bool(self.label and self.asked(requested))

    def apply(self, rig: Rig) -> None:
        """Changes the host, calling rig.record() first. What it refuses shows as a mismatch."""

    def restore(self, rig: Rig, change: Change) -> None:
        """Undoes one change that apply() recorded, whether or not it was then made."""
        raise NotImplementedError

    def wrap(self, rig: Rig, role: str) -> Command:
        """What to put before the command of the "server" or the "client"."""
        return []

    def observe(self, rig: Rig) -> dict[str, str]:
        """Reads from the host what is in force now, by key."""
        return {}

    def same(self, key: str, asked: str, found: str) -> bool:
        """Whether the value that was found is the one that was asked for, however it is spelled."""
        return asked == found

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        """What the run asked of this condition and did not get."""
        for key, asked in self.asked(rig.requested).items():
            in_force = observed.get(key, "")
            if not self.same(key, asked, in_force):
                yield Mismatch(key, asked, in_force, rig.words(key))


class Tunable(Condition):
    """A condition that is the content of files under /sys or /proc/sys."""

    files: Values = {}  # by key; a * matches as in the shell

    def apply(self, rig: Rig) -> None:
        for key, value in self.asked(rig.requested).items():
            paths = self.read(rig, self.files[key])
            self.write(rig, key, dict.fromkeys(paths, value))

    def observe(self, rig: Rig) -> dict[str, str]:
        return {key: agreed(self.read(rig, pattern)) for key, pattern in self.files.items()}

    def read(self, rig: Rig, *patterns: str) -> dict[str, str]:
        """The value in each file that matches, by path."""
        return {path: _value_in(text) for path, text in rig.shell.read(*patterns).items()}

    def write(self, rig: Rig, key: str, values: Values, undo: bool = True) -> None:
        """Gives each file its value, if it exists and has another. `undo` records the old one."""
        current = self.read(rig, *values)
        if not current:
            rig.note(key, "This host has no such switch.")
            return
        changes = {}
        for path, value in values.items():
            if path in current and current[path] != value:
                changes[path] = value
        if undo:
            for path in changes:
                rig.record(self.name, path, current[path])
        if changes:
            objections = rig.write(changes)
            rig.note(key, objections)

    def restore(self, rig: Rig, change: Change) -> None:
        if change.boot_id != rig.boot_id():  # a reboot has undone it
            return
        if self._is_as_before(rig, change):
            return
        objections = rig.write({change.what: change.before})
        if not self._is_as_before(rig, change):
            raise HostError(f"It would not go back to {change.before}. {objections}")

    def _is_as_before(self, rig: Rig, change: Change) -> bool:
        """Whether a file has its old value, or has gone, which leaves nothing to put back."""
        current = self.read(rig, change.what)
        return change.what not in current or current[change.what] == change.before


def _value_in(text: str) -> str:
    """The value that a file shows. Of a list such as "always [never]", it is the one marked."""
    chosen = re.search(r"\[(.*)]", text)
    if chosen:
        return chosen[1]
    return " ".join(text.split())


def agreed(values: Values) -> str:
    """The value of several CPUs or disks: one, unless they differ."""
    return ", ".join(sorted(set(values.values())))
