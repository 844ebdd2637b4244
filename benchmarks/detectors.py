"""The three detectors behind one interface: values in, shifts out."""

import hashlib
import json
import os
import shelve
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tracks import Change, as_lines
from runs.analysis.shifts import detect
from runs.analysis.shifts.line import Floats

Detector = Callable[[Floats], list[Change]]
Step = tuple[int, int, float]  # its night, its test and its size

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
ENVIRONMENT = CACHE / "benchsite" / "detectors"
PROGRAM = Path(__file__).with_name("other_detectors.py")
PACKAGES = ["apache-otava==0.8.0", "asv==0.6.6", "numpy==2.2.0", "scipy==1.16.3"]
SAME_CAUSE = 5  # nights: the others' steps this near to each other count as one shift


def benchsite(values: Floats) -> list[Change]:
    changes = []
    for shift in detect(as_lines(values)).shifts:
        changes.append(Change(shift.after, [move.line for move in shift.moves]))
    return changes


@contextmanager
def started(name: str) -> Iterator[Detector]:
    """The detector of this name. The others are installed on first use, and their answers kept."""
    if name == "benchsite":
        yield benchsite
        return
    _install()
    command = [str(ENVIRONMENT / "bin/python"), "-I", str(PROGRAM), name]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process,
        shelve.open(str(ENVIRONMENT / f"answers-of-{name}")) as answers,
    ):

        def ask(values: Floats) -> list[Change]:
            assert process.stdin and process.stdout
            question = json.dumps(values.tolist())
            key = hashlib.sha256(PROGRAM.read_bytes() + question.encode()).hexdigest()
            if key not in answers:
                print(question, file=process.stdin, flush=True)
                answers[key] = json.loads(process.stdout.readline())
            return merged(answers[key])

        yield ask


def _install() -> None:
    """Makes the others' environment, unless it is there with these versions."""
    receipt = ENVIRONMENT / "installed"
    if receipt.exists() and receipt.read_text().split() == PACKAGES:
        return
    subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
    subprocess.run([ENVIRONMENT / "bin/pip", "install", "-q", *PACKAGES], check=True)
    receipt.write_text(" ".join(PACKAGES))


def steps_of(changes: list[Change]) -> list[Step]:
    """Takes shifts apart into the steps of their tests."""
    steps: list[Step] = []
    for change in changes:
        steps += [(change.night, test, 0) for test in change.tests]
    return steps


def merged(steps: list[Step]) -> list[Change]:
    """Merges the steps of single tests into shifts, each on the night where most of them lie."""
    changes = []
    while steps:
        sizes = defaultdict(list)
        for night, _, size in steps:
            sizes[night].append(size)
        _, _, best = max((len(sizes[night]), sum(sizes[night]), night) for night in sizes)
        tests = {test for night, test, _ in steps if abs(night - best) <= SAME_CAUSE}
        changes.append(Change(best, sorted(tests)))
        steps = [step for step in steps if abs(step[0] - best) > SAME_CAUSE]
    return sorted(changes)
