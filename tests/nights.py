"""Nightly results with planted changes, as a script would post them."""

import json
import random

from runs.importing.posted import store_posted
from tests.helpers import manage

TESTS = ("read", "scan", "write", "load", "sort")


def name_of(night):
    return f"next-{night:04}"


def body_of(night, factors=None, tests=TESTS, metric="qps", conditions=None, **more):
    """One run with 0.5% of noise. `factors` multiplies some tests."""
    rng = random.Random(f"{night} {conditions} {more}")
    measurements = []
    for test in tests:
        value = rng.gauss(1000, 5) * (factors or {}).get(test, 1)
        measurements.append({"test": test, "threads": 8, "metrics": {metric: value}})
    return {
        "experiment": "nightly",
        "variant": name_of(night),
        "host": "box",
        "conditions": {"kernel": name_of(night)} | (conditions or {}),
        "measurements": measurements,
    } | more


def post_nights(nights, factors=None, **more):
    return [store_posted(body_of(night, factors, **more))[0] for night in nights]


def shifts(*arguments, name="nightly"):
    return json.loads(manage("shifts", name, "--format=json", *arguments))


def gate(*arguments, name="nightly"):
    """The exit status of the nightly job."""
    try:
        manage("shifts", name, "--fail-on-regression", *arguments)
    except SystemExit as stop:
        return stop.code
    return 0
