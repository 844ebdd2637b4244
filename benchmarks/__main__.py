"""Measures benchsite. Prints rows for docs/performance.md."""

import argparse

from benchmarks import fleet, peers, scale, variants

PARTS = {
    "peers": peers.main,
    "sqlite": lambda: scale.growth(False, [100_000, 1_000_000]),
    "postgresql": lambda: scale.growth(True, [100_000, 1_000_000, 10_000_000]),
    "large-sqlite": lambda: scale.large(False),
    "large-postgresql": lambda: scale.large(True),
    "variants": variants.main,
    "fleet": fleet.main,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--only", choices=PARTS, action="append")
for part in parser.parse_args().only or PARTS:
    PARTS[part]()
