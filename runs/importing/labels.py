"""What a file does not say of itself: from its name, and from the person who imports it."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from runs import conditions
from runs.errors import BadInput
from runs.importing.long_table import COLUMNS
from runs.importing.numbers import read_whole
from runs.results import Result
from runs.validation import MAX_THREADS, check_key, check_name, one_line

OF_A_RUN = ("experiment", "variant", "host", "repetition")
NO_CONDITIONS = (*COLUMNS, "device", "interval")
_WHOLE = {"threads": (1, MAX_THREADS), "repetition": (0, 10**9), "interval": (1, 86400)}


def read_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """Reads labels that are typed as KEY=VALUE."""
    labels: dict[str, str] = {}
    for pair in pairs:
        if not pair.strip():
            continue
        key, equals, value = pair.partition("=")
        if not equals:
            raise BadInput(f"expected KEY=VALUE, not {key!r}")
        if labels.setdefault(key.strip(), value) != value:
            raise BadInput(f"{key} is given two values")
    return labels


def checked(labels: Mapping[str, str]) -> dict[str, Any]:
    """The labels with their keys in lower case, and each value checked and of its own type."""
    clean = {}
    for key, value in labels.items():
        try:
            key = check_key(key.strip().lower())
            clean[key] = _checked_value(key, value)
        except ValueError as error:
            raise BadInput(f"{key} {error}") from None
    return clean


def _checked_value(key: str, value: str) -> Any:
    if key in ("experiment", "variant", "host", "test"):
        return check_name(value)
    if key in _WHOLE:
        return read_whole(value.strip(), *_WHOLE[key])
    if key == "metric":
        return check_key(value.strip().lower())
    if key in COLUMNS and key not in ("unit", "direction"):
        raise ValueError("cannot be set: it must be a column of the table")
    if key == "direction" and value.strip() not in ("higher", "lower"):
        raise ValueError("must be higher or lower")
    if len(value) > 2000:
        raise ValueError("is too long")
    return one_line(value)


def from_name(name: str, patterns: Sequence[str]) -> dict[str, str]:
    """The labels in a file's path, by the first pattern that fits the end of it.

    In a pattern, {key} and * stay within one folder.
    """
    for pattern in patterns:
        if len(pattern) > 300:
            raise BadInput("a pattern may have 300 characters")
        depth = 1 + pattern.count("/")
        end_of_path = "/".join(name.split("/")[-depth:])[-500:]
        labels = _match(re.split(r"(\{[\w.-]+}|\*)", pattern), end_of_path)
        if labels is not None:
            return labels
    if patterns:
        raise BadInput(f"its name does not fit {' or '.join(patterns)}")
    return {}


def _match(parts: list[str], text: str) -> dict[str, str] | None:
    """The placeholders' values, or None if the text does not fit.

    In `parts`, plain text and placeholders alternate. A regular expression could backtrack
    for hours.
    """

    @cache
    def match_from(part: int, position: int) -> dict[str, str] | None:
        if not text.startswith(parts[part], position):
            return None
        position += len(parts[part])
        if part + 1 == len(parts):
            return {} if position == len(text) else None
        key = parts[part + 1].strip("{}")
        shortest = 0 if key == "*" else 1
        for end in range(position + shortest, len(text) + 1):
            value = text[position:end]
            if "/" in value or (key in _WHOLE and not value.isdecimal()):
                break
            later = match_from(part + 2, end)
            if later is None:
                continue
            if key == "*":
                return later
            return {key: value} | later
        return None

    return match_from(0, 0)


def apply(results: Sequence[Result], given: Mapping[str, Any]) -> None:
    """Writes checked labels into the results, and into the runs that they come from."""
    _label_runs(results, given)
    checked_name = cache(check_name)
    for result in results:
        threads = given.get("threads", result.threads)
        if result.threads not in (None, threads):
            raise BadInput(f"{result.where} ran with {result.threads} threads, not {threads}")
        if threads and threads > MAX_THREADS:
            raise BadInput(f"{result.where}: the limit is {MAX_THREADS:,} threads")
        try:  # a tool's own name for a test may be anything
            result.test = checked_name(given.get("test", result.test))
        except ValueError as error:
            raise BadInput(f"{result.where}: the test's name {error}") from None
        result.threads = threads


def _label_runs(results: Sequence[Result], labels: Mapping[str, Any]) -> None:
    added = {key: value for key, value in labels.items() if key not in NO_CONDITIONS}
    added = conditions.without_secrets(added)
    sources = {id(result.source): result.source for result in results}  # results share them
    for source in sources.values():
        source.conditions = source.conditions | added
        for key in OF_A_RUN:
            if key in labels:
                setattr(source, key, labels[key])
