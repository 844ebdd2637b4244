"""The blocks of a blog post: a test's name, `1 2 8 concurrency`, and a row for each variant."""

import re
from contextlib import suppress
from itertools import permutations

from runs.errors import BadLine
from runs.importing import long_table
from runs.importing.wide_table import ASSUMED, NOTHING
from runs.results import Format, Parsed

_HEADER = re.compile(r"((?:[1-9]\d{0,5} ){1,64})(?:concurrency|threads|clients)(?:/\S+)?", re.I)
_VALUE = re.compile(r"(?i)[-+]?\.?\d[\d.,'’]*|nan|inf")
_RATIO = re.compile(r"\bratio\b|÷", re.IGNORECASE)


def parse(text: str) -> Parsed:
    rows: long_table.Rows = []
    above, test, counts, block = "", "", list[str](), list[list[str]]()
    ratios = False
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        values, label = words[: len(counts)], " ".join(words[len(counts) :])
        if header := _HEADER.fullmatch(" ".join(words)):
            if not above:
                raise BadLine(number, "a test's name must stand above this line")
            test, counts, block, ratios, above = above, header[1].split(), [], False, ""
        elif not words:
            continue
        elif re.fullmatch(r"[-=–— \t]+", line) and len(line.strip()) >= 3:
            ratios = bool(block)  # right under the header, a rule is only a rule
        elif counts and (_VALUE.fullmatch(words[0]) or words[0].lower() in NOTHING):
            if ratios or _RATIO.search(line) or _is_quotient(values, block):
                continue
            if not label or not all(_VALUE.fullmatch(v) or v.lower() in NOTHING for v in values):
                raise BadLine(number, f"expected {len(counts)} numbers, then a name")
            block.append(values)
            rows += (
                (
                    number,
                    {"test": test, "variant": label, "threads": n, "metric": ASSUMED, "value": v},
                )
                for n, v in zip(counts, values, strict=True)
                if v.lower() not in NOTHING
            )
        else:
            above, counts = " ".join(words).strip("#*: "), []
    parsed = long_table.from_rows(rows, " ", "blog")
    parsed.assumed_metric = True
    return parsed


def _is_quotient(values: list[str], block: list[list[str]]) -> bool:
    """A row of ratios that neither a rule nor its name marks as one."""
    for over, under in permutations(block[:12], 2):
        with suppress(ValueError, ZeroDivisionError):
            sides = zip(values, over, under, strict=True)
            if all(re.fullmatch(r"\d[.,]\d\d+", v) for v in values) and all(
                abs(float(v.replace(",", ".")) - _plain(a) / _plain(b)) < 0.011 for v, a, b in sides
            ):
                return _plain(under[0]) >= 10  # else the results may well be this small
    return False


def _plain(text: str) -> float:
    return float(text.replace(",", ""))


def recognises(text: str) -> bool:
    lines = re.findall(r"(?im)^[ \t\u00a0]*\d[\d \t\u00a0]{1,500}[ct].{0,80}$", text)
    return any(_HEADER.fullmatch(" ".join(line.split())) for line in lines)


FORMAT = Format("blog", recognises, parse)
