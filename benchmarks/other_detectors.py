"""Apache Otava and asv's step detection, as a program for an environment of their own.

Each line of input is one track in JSON: a list of values for each test. Each line of output lists
that track's steps as [night, test, size].
"""

import json
import sys
from itertools import pairwise

THRESHOLD = 0.02  # benchsite's default: no detector is charged with a smaller change


def otava_steps(values: list[float]) -> list[tuple[int, float]]:
    """The change points that Otava finds with its default window and p."""
    from otava.analysis import compute_change_points

    points, _ = compute_change_points(
        values, window_len=50, max_pvalue=0.001, min_magnitude=THRESHOLD
    )
    return [(int(point.index), float(point.stats.change_magnitude())) for point in points]


def asv_steps(values: list[float]) -> list[tuple[int, float]]:
    """The steps between asv's levels, up or down.

    As in asv's own reports, a level of one point is ignored, and so is a step that is smaller than
    the scatter on either side of it.
    """
    from asv.step_detect import detect_steps

    levels = []
    for start, stop, value, _, scatter in detect_steps(values):
        if stop - start > 1:
            levels.append((start, value, scatter))
    steps = []
    for (_, old_value, old_scatter), (night, new_value, new_scatter) in pairwise(levels):
        step = abs(new_value - old_value)
        if step > max(THRESHOLD * old_value, old_scatter, new_scatter):
            steps.append((night, step / old_value))
    return steps


def main() -> None:
    steps_of = {"otava": otava_steps, "asv": asv_steps}[sys.argv[1]]
    for line in sys.stdin:
        steps = []
        for test, values in enumerate(json.loads(line)):
            for night, size in steps_of(values):
                steps.append((night, test, size))
        print(json.dumps(steps), flush=True)


if __name__ == "__main__":
    main()
