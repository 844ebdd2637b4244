"""How often shift detection is wrong, on simulated tracks. See docs/shift-detection.md."""

import argparse
import math
import statistics
import time
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks import detectors, tracks
from benchmarks.detectors import Detector
from benchmarks.tracks import Change, Setting
from runs.analysis.shifts import detect

NEAR = 5  # nights: a shift this near to a planted one, in one of its tests, has found it
AROUND = 10  # nights: a second shift nearer than this is charged to the same cause
YEAR = 365
HISTORY = 100  # nights that a track has when a drop is planted in it
PATIENCE = 10  # nights that a replay waits for the drop to be announced
FIRST_REPLAYED = 30  # nights that an unchanged track has when its replay starts

USUAL = Setting()
ONE_PERCENT = Setting(HISTORY + PATIENCE, quietest=0.00866, noisiest=0.00866)  # with the shared
HARD_CASES = {
    "As above": USUAL,
    "Heavier tails (t, 3 df)": Setting(tail_df=3),
    "3% noise in every test": Setting(quietest=0.03),
    "2% noise shared by a night": Setting(shared=0.02),
    "5% bad nights": Setting(bad_nights=0.05),
    "20% of values missing": Setting(missing=0.2),
    "Noise that lingers (correlation 0.5)": Setting(memory=0.5),
    "One test": Setting(tests=1),
    "25 points": Setting(nights=25),
    "8 points": Setting(nights=8),
    "8 points of one test": Setting(nights=8, tests=1),
    "4 points": Setting(nights=4),
}


class Planted(NamedTuple):
    """Shares of the planted shifts."""

    found: float
    on_the_point: float
    alone: float  # of those found: no second shift was reported for the same cause
    alone_if_merged: float  # the same, once shifts are merged as the other detectors' steps are


def generators(seed: int, purpose: int, count: int) -> list[Generator]:
    """One generator for each track, so that every detector meets the same tracks."""
    return [np.random.default_rng([seed, purpose, track]) for track in range(count)]


def false_alarms(detector: Detector, count: int, seed: int, setting: Setting = USUAL) -> float:
    """The share of unchanged tracks that have any shift."""
    alarms = 0
    for rng in generators(seed, 1, count):
        if detector(tracks.unchanged(setting, rng)):
            alarms += 1
    return alarms / count


def planted(detector: Detector, count: int, seed: int, setting: Setting = USUAL) -> Planted:
    """What becomes of planted shifts: three in a track, or one in a short track."""
    per_track = max(1, setting.nights // 60)
    tally: Counter[str] = Counter()
    for rng in generators(seed, 2, count):
        values = tracks.unchanged(setting, rng)
        causes = tracks.plant(values, rng, per_track)
        changes = detector(values)
        for cause in causes:
            matches = [change for change in changes if finds(change, cause)]
            if not matches:
                continue
            tally["found"] += 1
            if any(match.night == cause.night for match in matches):
                tally["on the point"] += 1
            nearby = [change for change in changes if abs(change.night - cause.night) < AROUND]
            if len(nearby) == 1:
                tally["alone"] += 1
            if len(detectors.merged(detectors.steps_of(nearby))) == 1:
                tally["alone if merged"] += 1
    total = count * per_track
    found = max(1, tally["found"])
    return Planted(
        found=tally["found"] / total,
        on_the_point=tally["on the point"] / total,
        alone=tally["alone"] / found,
        alone_if_merged=tally["alone if merged"] / found,
    )


def finds(change: Change, cause: Change) -> bool:
    return abs(change.night - cause.night) <= NEAR and not set(change.tests).isdisjoint(cause.tests)


def nights_to_announce(detector: Detector, count: int, seed: int) -> list[float]:
    """For each track, how many nights of a 5% drop in one test it took. Infinite if too many."""
    waits = []
    for rng in generators(seed, 3, count):
        values = tracks.unchanged(ONE_PERCENT, rng)
        values[0, HISTORY:] *= 0.95
        if detector is not detectors.benchsite:
            values = values[:1]  # the others look at each test alone, so the rest only cost time
        wait = math.inf
        for nights in range(1, PATIENCE + 1):
            changes = detector(values[:, : HISTORY + nights])
            if any(finds(change, Change(HISTORY, [0])) for change in changes):
                wait = nights
                break
        waits.append(wait)
    return waits


def false_shifts_a_year(detector: Detector, count: int, seed: int, nights: int = YEAR) -> float:
    """Replays unchanged tracks. A shift counts once, even if it is withdrawn a night later."""
    announcements = 0
    for rng in generators(seed, 4, count):
        values = tracks.unchanged(Setting(FIRST_REPLAYED + nights), rng)
        announced: list[int] = []
        for night in range(FIRST_REPLAYED, FIRST_REPLAYED + nights):
            for change in detector(values[:, : night + 1]):
                if all(abs(change.night - earlier) > NEAR for earlier in announced):
                    announced.append(change.night)
        announcements += len(announced)
    return announcements / (count * nights / YEAR)


def drifting_tracks(count: int, seed: int) -> list[tracks.Floats]:
    drifting = []
    for rng in generators(seed, 5, count):
        values = tracks.unchanged(USUAL, rng)
        tracks.plant_drift(values, rng)
        drifting.append(values)
    return drifting


def drifts_taken_for_shifts(detector: Detector, count: int, seed: int) -> float:
    """The share of drifting tracks that have any shift."""
    return statistics.mean(bool(detector(values)) for values in drifting_tracks(count, seed))


def drifts_named(count: int, seed: int) -> float:
    """The share of drifting tracks in which benchsite reports a drift. The others have no word."""
    detections = [detect(tracks.as_lines(values)) for values in drifting_tracks(count, seed)]
    return statistics.mean(bool(detection.drifts) for detection in detections)


def coverage(count: int, seed: int) -> float:
    """How often the 95% interval of a reported move holds the planted ratio of 0.92."""
    held = []
    for rng in generators(seed, 6, count):
        values = tracks.unchanged(USUAL, rng)
        values[tracks.some_tests(USUAL.tests, rng), rng.integers(10, 190) :] *= 0.92
        for shift in detect(tracks.as_lines(values)).shifts:
            # The lines of a shift share their nights, so they count as one observation.
            holds = [(move.low or 0) <= 0.92 <= (move.high or 0) for move in shift.moves]
            held.append(statistics.mean(holds))
    return statistics.mean(held)


def cpu_seconds(nights: int, seed: int) -> float:
    """The least of three times to detect in 100 tests, with a shift in every 200 nights."""
    rng = np.random.default_rng([seed, 7])
    values = tracks.unchanged(Setting(nights, tests=100), rng)
    tracks.plant(values, rng, nights // 200)
    lines = tracks.as_lines(values)
    times = []
    for _ in range(3):
        start = time.process_time()
        detect(lines)
        times.append(time.process_time() - start)
    return min(times)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(name: str, count: int, years: int, seed: int) -> None:
    """Prints one detector's column of the comparison."""
    row("", name)
    with detectors.started(name) as detector:
        row("Unchanged tracks with any shift", f"{false_alarms(detector, count, seed):.1%}")
        rates = planted(detector, count, seed)
        row("Planted shifts found", f"{rates.found:.1%}")
        row("Found on the very night", f"{rates.on_the_point:.1%}")
        row("One cause gave one shift", f"{rates.alone:.1%}")
        row("The same, with near shifts merged", f"{rates.alone_if_merged:.1%}")
        waits = nights_to_announce(detector, count, seed)
        in_time = statistics.mean(wait <= 3 for wait in waits)
        row("A 5% drop announced within three nights", f"{in_time:.1%}")
        row("Median nights to announce it", f"{statistics.median(waits):g}")
        mistaken = drifts_taken_for_shifts(detector, count // 2, seed)
        row("Drifting tracks with any shift", f"{mistaken:.1%}")
        if years:
            row("False shifts a year", f"{false_shifts_a_year(detector, years, seed):.2f}")


def hard_cases(count: int, seed: int) -> None:
    for name, setting in HARD_CASES.items():
        alarms = false_alarms(detectors.benchsite, count, seed, setting)
        rates = planted(detectors.benchsite, count, seed, setting)
        shares = (alarms, rates.found, rates.on_the_point, rates.alone)
        row(name, *(f"{share:.1%}" for share in shares))
    row("Drifting tracks called a drift", f"{drifts_named(count, seed):.1%}")
    row("Intervals that hold the true ratio", f"{coverage(count, seed):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.shifts", description=__doc__)
    parser.add_argument("part", choices=["benchsite", "otava", "asv", "hard", "time"])
    parser.add_argument("--tracks", type=int, default=200, help="for each figure")
    parser.add_argument("--years", type=int, default=20, help="unchanged tracks to replay")
    parser.add_argument("--seed", type=int, default=100, help="the constants were tuned below 100")
    options = parser.parse_args()
    if options.part == "hard":
        hard_cases(options.tracks, options.seed)
    elif options.part == "time":
        for nights in (3_000, 30_000):
            row(f"{nights:,} points of 100 lines", f"{cpu_seconds(nights, options.seed):.2f} s")
    else:
        compare(options.part, options.tracks, options.years, options.seed)


if __name__ == "__main__":
    main()
