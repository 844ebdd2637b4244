"""Choosing tests by patterns, and sorting them into groups of the user's own."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product

from runs.workloads import group_of as usual_group_of


def matches(pattern: str, name: str) -> bool:
    """Whether a name fits a pattern, in which * stands for anything. Case does not matter."""
    first, *parts = pattern.lower().split("*")
    name = name.lower()
    if not parts:
        return name == first
    *middle, last = parts
    if not name.startswith(first):
        return False
    at = len(first)
    for part in middle:
        at = name.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return name[at:].endswith(last)


def check_groups(text: str) -> str:
    """Checks that each line of a parameter defines a group, and returns the text as it was."""
    for line in filter(str.strip, text.splitlines()):
        if not re.fullmatch(r"\s*[^=\s][^=]*=.*\S.*", line):
            raise ValueError(f"{line[:40]!r} is not NAME=PATTERN, PATTERN")
    return text


class Grouping:
    """The group of each test: the first of the user's that it fits, or else its workload's."""

    def __init__(self, definitions: Sequence[str] = ()) -> None:
        self.patterns: list[tuple[str, str]] = []
        for line in "\n".join(definitions).splitlines():
            name, _, patterns = line.partition("=")
            self.patterns += [(name.strip(), pattern.strip()) for pattern in patterns.split(",")]
        self.group_of = cache(self._group_of)

    def _group_of(self, test: str) -> str:
        for name, pattern in self.patterns:
            if matches(pattern, test):
                return name
        return usual_group_of(test)

    def chooses(self, patterns: Sequence[str], test: str) -> bool:
        """Whether any pattern fits a test or its group. With no patterns, every test is chosen."""
        if not patterns:
            return True
        names = filter(None, [test, self.group_of(test)])
        return any(matches(pattern, name) for pattern, name in product(patterns, names))
