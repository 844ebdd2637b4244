"""Folded stacks: a line for each, with its frames from the root joined by `;`, and a weight."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from runs.errors import BadInput

Stacks = Mapping[str, float]
MOST_FRAMES = 200
VISIBLE = 0.0002  # of the whole: narrower frames are left out of the graph
_WEIGHT = re.compile(r"\d{1,20}(\.\d+)?(e[-+]?\d\d?)?", re.ASCII)


class Kind(NamedTuple):
    """What a kind of profile shows, and in which unit."""

    title: str
    unit: str


KINDS = {
    "cpu": Kind("Where CPU time goes", "µs per operation"),
    "counters": Kind("Counters and system calls", "per operation"),
    "waits": Kind("Where threads wait", "µs per operation"),
    "heap": Kind("The heap at its largest", "MiB"),
}


def read_folded(text: str) -> dict[str, float]:
    """The weight of each stack. A stack that is too deep is cut at `MOST_FRAMES`."""
    stacks: dict[str, float] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        stack, _, weight = line.strip().replace("\t", " ").rpartition(" ")
        if not stack or not _WEIGHT.fullmatch(weight):
            raise BadInput(f"line {number} is not a folded stack, such as main;work 12")
        frames = stack.strip().split(";")
        stack = ";".join(frames[:MOST_FRAMES])
        stacks[stack] = stacks.get(stack, 0) + float(weight)
    return stacks


def folded(stacks: Stacks) -> str:
    """The text that `read_folded` reads."""
    return "".join(f"{stack} {weight:.15g}\n" for stack, weight in sorted(stacks.items()))


@dataclass(slots=True)
class _Frame:
    """A function as it was reached by one path, with the weight of all that it called."""

    name: str
    weight: float = 0
    baseline_weight: float = 0
    children: dict[str, "_Frame"] = field(default_factory=dict)

    def path(self, stack: str) -> list["_Frame"]:
        """This frame and those of a stack below it, which are added if they are new."""
        frames = [self]
        for name in stack.split(";"):
            children = frames[-1].children
            if name not in children:
                children[name] = _Frame(name)
            frames.append(children[name])
        return frames

    def as_list(self, narrowest: float) -> list[Any]:
        children = []
        for name in sorted(self.children):
            child = self.children[name]
            if child.weight > narrowest:
                children.append(child.as_list(narrowest))
        return [self.name, self.weight, self.baseline_weight, children]


def tree(stacks: Stacks, baseline: Stacks) -> list[Any]:
    """The root of a flame graph. Each node is [name, weight, the baseline's weight, children]."""
    root = _Frame("all")
    for stack, weight in stacks.items():
        for frame in root.path(stack):
            frame.weight += weight
    for stack, weight in baseline.items():
        for frame in root.path(stack):
            frame.baseline_weight += weight
    return root.as_list(narrowest=VISIBLE * root.weight)


def functions(stacks: Stacks, baseline: Stacks, most: int = 30) -> list[dict[str, Any]]:
    """The functions whose own weight grew most. With no baseline, the heaviest."""
    own = _own_weights(stacks)
    baseline_own = _own_weights(baseline)
    totals = _total_weights(stacks)
    rows = []
    for name in own | baseline_own:
        weight = own.get(name, 0)
        baseline_weight = baseline_own.get(name, 0)
        if weight or baseline_weight:
            row = {
                "name": name,
                "own": weight,
                "baseline_own": baseline_weight,
                "growth": weight - baseline_weight,
                "total": totals.get(name, 0),
            }
            rows.append(row)
    rows.sort(key=itemgetter("growth"), reverse=True)
    return rows[:most]


def _own_weights(stacks: Stacks) -> dict[str, float]:
    """Each function's weight, without that of the functions that it called."""
    weights: dict[str, float] = defaultdict(float)
    for stack, weight in stacks.items():
        _, _, innermost = stack.rpartition(";")
        weights[innermost] += weight
    return weights


def _total_weights(stacks: Stacks) -> dict[str, float]:
    """Each function's weight, with that of the functions that it called."""
    weights: dict[str, float] = defaultdict(float)
    for stack, weight in stacks.items():
        for name in set(stack.split(";")):  # recursion counts once
            weights[name] += weight
    return weights
