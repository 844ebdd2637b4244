"""Reads a jemalloc heap profile, without jeprof, which few hosts have."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import NamedTuple

_STACK = re.compile(r"(?m)^@((?: 0x[0-9a-f]{1,16})+)\n +t\*: (\d{1,18}): (\d{1,18}) ")
_MAP = re.compile(r"(?m)^([0-9a-f]{1,16})-([0-9a-f]{1,16}) \S+ \S+ \S+ \d+ +(/.*)")
_SYMBOL = re.compile(r"(?m)^([0-9a-f]{1,16}) ([0-9a-f]{1,16}) [tTwWi] ([^(@\n]+)")
FIXED_BASE = 0x400000  # of a program that is not position independent


class _Region(NamedTuple):
    """The addresses at which a part of a file is mapped."""

    start: int
    end: int
    path: str


class _Symbol(NamedTuple):
    start: int
    size: int
    name: str


def read_heap(text: str, symbols_of: Callable[[str], str]) -> dict[str, float]:
    """The bytes that each stack holds. `symbols_of` gives what `nm -S` prints for a file."""
    header = re.match(r"heap_v2/([1-9]\d{0,17})", text)
    period = int(header[1]) if header else 1
    regions = [_Region(int(low, 16), int(high, 16), path) for low, high, path in _MAP.findall(text)]

    @cache
    def symbols_in(path: str) -> list[_Symbol]:
        return _read_symbols(symbols_of(path))

    @cache
    def name_of(address: str) -> str:
        return _function_at(int(address, 16), regions, symbols_in)

    stacks: dict[str, float] = defaultdict(float)
    for addresses, objects, size in _STACK.findall(text):
        if int(objects) and int(size):
            frames = map(name_of, reversed(addresses.split()))
            stack = ";".join(frame for frame in frames if "jemalloc" not in frame)
            stacks[stack or "[jemalloc]"] += _unsampled(int(size), int(objects), period)
    return stacks


def _unsampled(size: int, objects: int, period: int) -> int:
    """The bytes that a sample stands for. The larger an allocation, the likelier it is sampled."""
    chance = -math.expm1(-size / objects / period)
    return round(size / chance)


def _read_symbols(listing: str) -> list[_Symbol]:
    symbols = []
    for start, size, name in _SYMBOL.findall(listing):
        symbols.append(_Symbol(int(start, 16), int(size, 16), name))
    return sorted(symbols)


def _function_at(
    address: int, regions: list[_Region], symbols_in: Callable[[str], list[_Symbol]]
) -> str:
    """The function that a return address lies in, or else its file's name in brackets."""
    path = _file_at(address, regions)
    unnamed = f"[{path.rpartition('/')[2]}]"
    base = min((region.start for region in regions if region.path == path), default=0)
    if not base:
        return unnamed
    offset = address - 1  # a return address is past its call
    if base != FIXED_BASE:
        offset -= base
    symbols = symbols_in(path)
    starting_before = bisect.bisect(symbols, offset, key=attrgetter("start"))
    if not starting_before:
        return unnamed
    symbol = symbols[starting_before - 1]
    if offset >= symbol.start + symbol.size:
        return unnamed
    return symbol.name.replace(";", ":")


def _file_at(address: int, regions: list[_Region]) -> str:
    for region in regions:
        if region.start <= address < region.end:
            return region.path
    return "unknown"
