"""A progress bar for long imports."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
MANY = 20_000


def with_bar(items: Sequence[T], doing: str) -> Iterable[T]:
    """The items, with a progress bar if they are many and there is a terminal to show it."""
    if len(items) < MANY:
        return items
    from tqdm import tqdm

    return tqdm(items, doing, disable=None, leave=False, unit_scale=True, unit="")
