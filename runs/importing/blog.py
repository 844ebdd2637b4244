"""The blocks of a blog post: a test's name, `1 2 8 concurrency`, and a row for each variant."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations

from runs.errors import BadLine
from runs.importing import long_table
from runs.importing.wide_table import ASSUMED, NOTHING
from runs.results import Format, Parsed

_HEADER = re.compile(r"((?:[1-9]\d{0,5} ){1,64})(?:concurrency|threads|clients)(?:/\S+)?", re.I)
_VALUE = re.compile(r"(?i)[-+]?\.?\d[\d.,'’]*|nan|inf")
_SMALL_DECIMAL = re.compile(r"\d[.,]\d\d+")  # as a ratio is printed
_RATIO = re.compile(r"\bratio\b|÷", re.IGNORECASE)


@dataclass
class _Block:
    """The lines under one header: a row of values for each variant, and maybe ratios after them."""

    test: str
    thread_counts: list[str]
    values_so_far: list[list[str]] = field(default_factory=list)
    only_ratios_follow: bool = False

    def rows_of(self, number: int, line: str) -> long_table.Rows:
        """The long table's rows for a line of values that ends in a variant's name."""
        words = line.split()
        width = len(self.thread_counts)
        values = words[:width]
        variant = " ".join(words[width:])
        if self.only_ratios_follow or _RATIO.search(line):
            return []
        if _is_quotient(values, self.values_so_far):
            return []
        if not variant or not all(map(_is_value, values)):
            raise BadLine(number, f"expected {width} numbers, then a name")
        self.values_so_far.append(values)
        labels = {"test": self.test, "variant": variant}
        rows = []
        for threads, value in zip(self.thread_counts, values, strict=True):
            if value.lower() not in NOTHING:
                row = labels | {"threads": threads, "metric": ASSUMED, "value": value}
                rows.append((number, row))
        return rows


def parse(text: str) -> Parsed:
    """Reads every block of a post. The prose between them is passed over."""
    rows: long_table.Rows = []
    title = ""  # the last line of other text, which names the test if a header follows
    block = None
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words:
            continue
        header = _HEADER.fullmatch(" ".join(words))
        if header:
            if not title:
                raise BadLine(number, "a test's name must stand above this line")
            block = _Block(title, header[1].split())
            title = ""
        elif _is_rule(line):
            if block and block.values_so_far:  # right under the header, a rule is only a rule
                block.only_ratios_follow = True
        elif block and _is_value(words[0]):
            rows += block.rows_of(number, line)
        else:
            title = " ".join(words).strip("#*: ")
            block = None
    parsed = long_table.from_rows(rows, " ", "blog")
    parsed.assumed_metric = True
    return parsed


def _is_rule(line: str) -> bool:
    return bool(re.fullmatch(r"[-=–— \t]+", line)) and len(line.strip()) >= 3


def _is_value(word: str) -> bool:
    """Whether a word is a number, or a mark that stands in for a missing one."""
    return bool(_VALUE.fullmatch(word)) or word.lower() in NOTHING


def _is_quotient(values: list[str], rows_above: list[list[str]]) -> bool:
    """Whether a row is one of those above divided by another, though nothing marks it as such."""
    if not all(map(_SMALL_DECIMAL.fullmatch, values)):
        return False
    for dividends, divisors in permutations(rows_above[:12], 2):
        with suppress(ValueError, ZeroDivisionError):
            if _are_ratios(values, dividends, divisors):
                return _plain(divisors[0]) >= 10  # else the results may well be this small
    return False


def _are_ratios(values: list[str], dividends: list[str], divisors: list[str]) -> bool:
    """Whether each value is its dividend over its divisor, to two decimals."""
    for value, dividend, divisor in zip(values, dividends, divisors, strict=True):
        ratio = _plain(dividend) / _plain(divisor)
        is_close = abs(float(value.replace(",", ".")) - ratio) < 0.011
        if not is_close:
            return False
    return True


def _plain(text: str) -> float:
    """A number that may have commas between its thousands."""
    return float(text.replace(",", ""))


def recognises(text: str) -> bool:
    """Whether any line is the header of a block."""
    lines = re.findall(r"(?im)^[ \t\u00a0]*\d[\d \t\u00a0]{1,500}[ct].{0,80}$", text)
    return any(_HEADER.fullmatch(" ".join(line.split())) for line in lines)


FORMAT = Format("blog", recognises, parse)
