"""Simulated tracks of nightly results, with changes planted in them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from runs.analysis.shifts.line import Floats

FEW = 3  # tests
APART = 20  # the least number of nights between planted shifts
MARGIN = 10  # and between a planted shift and an end of the track


class Setting(NamedTuple):
    """The size and the noise of a track. Each noise is a standard deviation."""

    nights: int = 200
    tests: int = 30
    quietest: float = 0.003  # a test's own noise is drawn between these two, on a log scale
    noisiest: float = 0.03
    shared: float = 0.005  # noise that a night adds to all its tests
    tail_df: float = 4  # both kinds follow Student's t
    bad_nights: float = 0.01  # on these, all tests lose the same 5% to 30%
    memory: float = 0  # the correlation of a night's noise with that of the night before
    missing: float = 0  # the share of values that are missing


class Change(NamedTuple):
    """A shift that was planted or found: its first night, and the tests that moved."""

    night: int
    tests: list[int]


def unchanged(setting: Setting, rng: Generator) -> Floats:
    """Values by test and night, with noise but no change. A missing value is NaN."""
    shape = (setting.tests, setting.nights)
    log_noises = rng.uniform(np.log(setting.quietest), np.log(setting.noisiest), setting.tests)
    logs = np.exp(log_noises)[:, None] * _noise(setting, rng, setting.tests)
    logs += setting.shared * _noise(setting, rng, 1)
    values = 1000 * np.exp(logs)
    is_bad = rng.random(setting.nights) < setting.bad_nights
    values[:, is_bad] *= 1 - rng.uniform(0.05, 0.3, is_bad.sum())
    values[rng.random(shape) < setting.missing] = np.nan
    return values


def _noise(setting: Setting, rng: Generator, rows: int) -> Floats:
    """Rows of heavy-tailed noise with a standard deviation of one."""
    df = setting.tail_df
    noise = rng.standard_t(df, (rows, setting.nights)) * np.sqrt((df - 2) / df)
    if setting.memory:
        fresh = np.sqrt(1 - setting.memory**2)
        for night in range(1, setting.nights):
            noise[:, night] = setting.memory * noise[:, night - 1] + fresh * noise[:, night]
    return noise


def plant(values: Floats, rng: Generator, count: int) -> list[Change]:
    """Plants shifts of 3% to 15%, up or down, each in one test, a few or all."""
    tests, nights = values.shape
    margin = min(MARGIN, nights // 4)
    room = nights - 2 * margin - APART * (count - 1)
    first_nights = margin + np.sort(rng.integers(0, room + 1, count)) + APART * np.arange(count)
    changes = []
    for night in first_nights.tolist():
        moved = some_tests(tests, rng)
        values[moved, night:] *= 1 + rng.choice([-1, 1]) * rng.uniform(0.03, 0.15)
        changes.append(Change(night, moved))
    return changes


def plant_drift(values: Floats, rng: Generator) -> list[int]:
    """Lets some tests lose 5% to 15% evenly, over half the track or more, and returns them."""
    tests, nights = values.shape
    start = rng.integers(0, nights // 4)
    end = nights - rng.integers(0, nights // 4)
    progress = np.clip((np.arange(nights) - start) / (end - start), 0, 1)
    moved = some_tests(tests, rng)
    values[moved] *= 1 - rng.uniform(0.05, 0.15) * progress
    return moved


def some_tests(tests: int, rng: Generator) -> list[int]:
    """One test, a few or all, each as likely."""
    count = rng.choice([1, min(FEW, tests), tests])
    return sorted(rng.choice(tests, count, replace=False).tolist())


def as_lines(values: Floats) -> list[list[list[float]]]:
    """The values as `detect` takes them, with one run a point."""
    lines = values[:, :, None].tolist()
    for test, night in np.argwhere(np.isnan(values)):
        lines[test][night] = []
    return lines
