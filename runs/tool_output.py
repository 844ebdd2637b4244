"""What the parsers of tools' output share."""

import re
from collections.abc import Iterable, Iterator

from runs.results import Series

NUMBER = r"(\d{1,20}(?:\.\d{1,20})?)"


def squeezed(text: str) -> str:
    """The text with single spaces, which patterns assume: blogs collapse and indent them."""
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def runs_in(text: str, last_line: str) -> Iterator[tuple[str, str, str]]:
    """Cuts a log after each line that matches `last_line`.

    For each part, yields where it ends, its text as it was, and its text squeezed.
    """
    lines = text.split("\n")
    pattern = re.compile(last_line)
    start = 0
    for number, line in enumerate(lines, 1):
        if pattern.search(" ".join(line.split())):
            raw = "\n".join(lines[start:number])
            yield f"line {number}", raw, squeezed(raw)
            start = number


def last(pattern: str, text: str) -> str:
    """The first group of the pattern's last match. Empty if nothing matches."""
    matches = re.findall(pattern, text)
    if not matches:
        return ""
    if isinstance(matches[-1], str):
        return matches[-1]
    return matches[-1][0]


def numbers(patterns: dict[str, str], text: str) -> dict[str, float]:
    """The number in the last match of each named pattern that matches."""
    values = {}
    for name, pattern in patterns.items():
        digits = last(pattern, text)
        if digits:
            values[name] = float(digits)
    return values


def in_mib(digits: str, prefix: str) -> float:
    """A printed size in MiB. Its prefix is K, M, G, T or nothing, and counts in 1024s."""
    power = ["", "K", "M", "G", "T"].index(prefix)
    return float(digits) * 1024.0 ** (power - 2)


def columns(points: Iterable[dict[str, float]]) -> Series:
    """Turns points into a list for each quantity, with None where a point lacks it."""
    points = list(points)
    series: Series = {}
    for point in points:
        for name in point:
            if name not in series:
                series[name] = [other.get(name) for other in points]
    return series
