"""A program written against a release keeps working. Never edit a release's list to pass."""

import importlib
import inspect
from itertools import takewhile

import pytest

from tests import surface
from tests.servers import FIXTURES

RELEASES = sorted((FIXTURES / "released").glob("*.txt"))


def problem_with(line):
    """Why a released Python name would no longer serve its callers. Empty if it would."""
    path, _, released = line.removeprefix("python ").partition(" ")
    module, _, name = path.partition(":")
    name, _, member = name.partition(".")
    try:
        thing = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        return "is gone"
    if member:
        declared = any(member in surface.members_of(cls) for cls in inspect.getmro(thing))
        if not declared and not hasattr(thing, member):
            return "is gone"
        thing = getattr(thing, member, None)
    if not released:
        return ""
    arguments = surface.arguments_of(thing)
    if arguments is None or not takes_the_same_calls(released.strip("()").split(), arguments):
        return f"now takes {arguments}"
    return ""


def takes_the_same_calls(released, now):
    def positional(words):
        return [word.rstrip("=") for word in takewhile(lambda word: word[0] != "*", words)]

    same_order = positional(now)[: len(positional(released))] == positional(released)
    none_lost = all(word in now or f"{word}=" in now for word in released if word != "*")
    none_required = all(word in released or word[0] == "*" or word[-1] == "=" for word in now)
    return same_order and none_lost and none_required


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.stem)
def test_nothing_that_was_released_is_gone(release):
    doors = set(surface.doors())
    problems = []
    for line in release.read_text().splitlines():
        if line.startswith("python "):
            problem = problem_with(line)
        else:
            problem = "" if line in doors else "is gone"
        if problem:
            problems.append(f"{line} {problem}")
    assert RELEASES and not problems, "\n".join(problems)


@pytest.mark.parametrize(
    "line, problem",
    [
        ("python runs.analysis.wording:some (names most=)", ""),
        ("python runs.analysis.wording:some (names)", ""),
        ("python runs.analysis.wording:several (names)", "is gone"),
        ("python runs.words:some", "is gone"),
        ("python runs.errors:BadInput.field", "is gone"),
        ("python runs.analysis.wording:some (items most=)", "now takes"),
        ("python runs.analysis.wording:some (most names)", "now takes"),
        ("python runs.analysis.wording:some (names= most=)", "now takes"),
        ("python runs.analysis.wording:count (n)", "now takes"),
    ],
)
def test_the_check_notices_a_break(line, problem):
    assert problem_with(line)[:9] == problem
