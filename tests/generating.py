"""Untidy experiments from a seed, and their answers by plain arithmetic."""

import math
import random
from dataclasses import dataclass
from statistics import fmean

from runs.importing.posted import store_posted
from runs.models import Run

CELLS = [("read", 1), ("read", 4), ("read", 16), ("write", 1), ("write", 16), ("load", None)]
HOST_SPEEDS = {"small": 1, "large": 4, "huge": 9}
KERNELS = ["4.8", "4.13", "6.1"]
FILESYSTEMS = ["ext4", "xfs"]


@dataclass
class Generated:
    """A run, as the test itself remembers it."""

    id: int
    experiment: str
    variant: str
    host: str
    conditions: dict
    values: dict
    excluded: bool

    def value(self, key):
        return {"host": self.host, "variant": self.variant, **self.conditions}[key]


def generate(seed):
    """Stores an experiment, and a smaller one to pick from. Returns the runs of both."""
    rng = random.Random(seed)
    hosts = list(HOST_SPEEDS)[: rng.randint(1, 3)]
    untidiness = rng.choice([0, 0.05, 0.2])
    variant_count = rng.choice([1, 2, 2, 3, 3, 4, 7, 12, 30])
    runs = []
    for experiment, count in [("trial", variant_count), ("other", 2)]:
        for number in range(count):
            runs += _runs_of_a_variant(rng, experiment, f"v{number}", hosts, untidiness)
    return runs


def _conditions(rng):
    return {"kernel": rng.choice(KERNELS), "filesystem": rng.choice(FILESYSTEMS)}


def _runs_of_a_variant(rng, experiment, variant, hosts, untidiness):
    def slip():
        return rng.random() < untidiness

    usual_conditions = _conditions(rng)
    speeds = {cell: 0 if slip() else rng.uniform(800, 1200) for cell in CELLS}
    runs = []
    for host in [host for host in hosts if not slip()] or hosts[-1:]:
        for _ in range(rng.randint(1, 3) if untidiness else 2):
            conditions = _conditions(rng) if slip() else usual_conditions
            values = {
                cell: 0 if slip() and slip() else speeds[cell] * rng.gauss(HOST_SPEEDS[host], 0.02)
                for cell in [cell for cell in CELLS if not slip()] or CELLS[:1]
            }
            run_id = _post(experiment, variant, host, conditions, values)
            excluded = slip()
            if excluded:
                Run.objects.filter(pk=run_id).update(excluded="a backup ran")
            runs.append(Generated(run_id, experiment, variant, host, conditions, values, excluded))
    return runs


def _post(experiment, variant, host, conditions, values):
    measurements = [
        {"test": test, "threads": threads, "metrics": {"qps": value}}
        for (test, threads), value in values.items()
    ]
    body = {"experiment": experiment, "variant": variant, "host": host, "conditions": conditions}
    run, _ = store_posted(body | {"measurements": measurements})
    return run.pk


def question(seed, runs):
    """Any `along`, `where` and `pick` that keep at least one run."""
    rng = random.Random(f"question {seed}")
    asked = {"along": rng.choice(["", "", "kernel", "filesystem", "host"]), "where": [], "pick": []}
    own = [run for run in runs if run.experiment == "trial"]
    if rng.random() < 0.4:
        key = rng.choice(["kernel", "filesystem", "host"])
        asked["where"] = sorted({f"{key}={rng.choice(own).value(key)}" for _ in range(2)})
    if rng.random() < 0.4:
        run = rng.choice([run for run in runs if run.experiment == "other"])
        asked["pick"] = [f"other/{run.variant}" + rng.choice(["", f"@{run.host}"])]
    return asked


def chosen(runs, asked):
    """The runs that a question is about."""
    kept = []
    for run in runs:
        names = {f"other/{run.variant}", f"other/{run.variant}@{run.host}"}
        is_picked = run.experiment == "trial" or names & set(asked["pick"])
        own_pairs = {f"{key}={run.value(key)}" for key in ("kernel", "filesystem", "host")}
        if is_picked and (not asked["where"] or own_pairs & set(asked["where"])):
            kept.append(run)
    return kept


def means(runs, baseline_runs, cell):
    """The two means of a cell, over the hosts that measured it on both sides, or else over all."""
    sides = [{}, {}]
    for by_host, side in zip(sides, (runs, baseline_runs), strict=True):
        for run in side:
            if cell in run.values and not run.excluded:
                by_host.setdefault(run.host, []).append(run.values[cell])
    if not all(sides):
        return None
    shared = sides[0].keys() & sides[1].keys()
    weights = {host: 1 / (1 / len(sides[0][host]) + 1 / len(sides[1][host])) for host in shared}
    weights_of_sides = [weights or {host: len(side[host]) for host in side} for side in sides]
    arithmetic = any(map(_has_some_zeros, sides, weights_of_sides))
    return [_mean(*side, arithmetic) for side in zip(sides, weights_of_sides, strict=True)]


def _has_some_zeros(by_host, weights):
    values = [value for host in weights for value in by_host[host]]
    return any(values) and not all(values)


def _mean(by_host, weights, arithmetic):
    if arithmetic or any(0 in by_host[host] for host in weights):
        return fmean([fmean(by_host[host]) for host in weights], weights.values())
    logs = [fmean(map(math.log, by_host[host])) for host in weights]
    return math.exp(fmean(logs, weights.values()))
