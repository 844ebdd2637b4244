"""What a warning is."""

from typing import NamedTuple


class Doubt(NamedTuple):
    """A reason not to take a result at face value. Scripts go by its kind."""

    kind: str
    message: str
