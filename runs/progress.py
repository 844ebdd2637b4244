from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
MANY = 20_000


def with_bar(items: Sequence[T], doing: str) -> Iterable[T]:
    """At a terminal, and only for long work."""
    if len(items) < MANY:
        return items
    from tqdm import tqdm

    return tqdm(items, doing, disable=None, leave=False, unit_scale=True, unit="")
