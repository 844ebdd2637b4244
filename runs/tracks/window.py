"""Which of a track's points a page shows. A long track opens on its recent ones."""

from typing import Literal

from pydantic import Field

from runs.analysis.points import FEWEST
from runs.reporting.question import Query
from runs.reporting.selecting import Refused
from runs.tracks.track import Finding, Track

RECENT = 120  # points
NARROWEST = 8  # to which the links zoom in


class Zoom(Query):
    """The choices that change a track's pictures, and none of its shifts."""

    first: str = Field("", description="The first point to show")
    last: str = Field("", description="The last point to show. Default: the newest")
    scale: Literal["absolute", "relative"] = Field("absolute", description="Values, or ratios")


def window_of(track: Track, zoom: Zoom) -> range:
    stop = len(track.names)
    if zoom.last:
        stop = _index(track, "last", zoom.last) + 1
    start = max(0, stop - RECENT)
    if zoom.first:
        start = _index(track, "first", zoom.first)
    if start >= stop:
        raise Refused("first", f"{zoom.first!r} comes after {zoom.last!r}")
    return around(track, start, max(stop - start, FEWEST))


def _index(track: Track, parameter: str, name: str) -> int:
    if name not in track.index_of:
        raise Refused(parameter, f"there is no point {name[:80]!r}")
    return track.index_of[name]


def around(track: Track, start: int, length: int) -> range:
    """So many points from a start, moved as far as it takes to lie within the track."""
    length = min(length, len(track.names))
    start = max(0, min(start, len(track.names) - length))
    return range(start, start + length)


def of_a_shift(track: Track, finding: Finding) -> range:
    return around(track, finding.shift.after - RECENT // 4, RECENT // 2)


def neighbours(track: Track, window: range) -> dict[str, range]:
    """The windows that one can go to from this one, by what their links say."""
    length = len(window)
    narrower = max(length // 2, min(length, NARROWEST))
    windows = {
        "Earlier": around(track, window.start - length // 2, length),
        "Later": around(track, window.start + length // 2, length),
        "Zoom in": around(track, window.stop - narrower, narrower),
        "Zoom out": around(track, window.start - length // 2, 2 * length),
        "All": range(len(track.names)),
    }
    return {label: other for label, other in windows.items() if other != window}
