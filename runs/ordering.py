"""The natural order of a condition's values: 128M before 1G, and 4.8 before 4.13."""

import re
from collections.abc import Collection

from runs import conditions

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_VERSION = re.compile(r"\D{0,40}\d+\.\d")
_HASH = re.compile(r"(?=.*[a-f])[0-9a-f]{7,}")
# In these, 1.5 is a number. Elsewhere it is more likely a version, which comes before 1.10.
_NUMERIC_KEYS = (conditions.SETTING, "sysctl.", "workload.")
_UNITS = "KMGT"


def numbers_of(key: str, values: Collection[str]) -> dict[str, float] | None:
    """Each value as a number, if all are numbers or sizes."""
    spelled = {value: conditions.plain_value(value) for value in values}
    for value, plain in spelled.items():
        is_a_switch = value.isalpha()  # `on` has the plain value 1
        if is_a_switch or not _NUMBER.fullmatch(plain):
            return None
    has_dots = any("." in value for value in values)
    has_fractions = any(value.startswith("0.") for value in values)
    if has_dots and not has_fractions and not key.startswith(_NUMERIC_KEYS):
        return None
    return {value: float(plain) for value, plain in spelled.items()}


def in_natural_order(key: str, values: Collection[str]) -> list[str] | None:
    """The values sorted, if they are numbers, sizes, versions, or names that only count up."""
    numbers = numbers_of(key, values)
    if numbers is not None:
        return sorted(values, key=numbers.__getitem__)
    if any(_HASH.fullmatch(value) for value in values):
        return None
    are_versions = all(_VERSION.match(value) for value in values)
    stems = {re.sub(r"\d+", "0", value) for value in values}
    if are_versions or len(stems) == 1:
        return sorted(values, key=_version_key)
    return None


def _version_key(value: str) -> list[list[tuple[int, str]]]:
    """Word by word, so that a kernel with boot parameters follows the same one without."""
    return [conditions.version_order(word) for word in value.split()]


def spelled_alike(key: str, values: Collection[str]) -> dict[str, str]:
    """What to call each value. Among sizes, 134217728 is called 128M."""
    numbers = numbers_of(key, values)
    if numbers is None or not any(value[-1].upper() in _UNITS for value in values):
        return {value: value for value in values}
    return {value: _size(number) for value, number in numbers.items()}


def _size(number: float) -> str:
    for power in range(len(_UNITS), 0, -1):
        if number and number % 1024**power == 0:
            return f"{number / 1024**power:.0f}{_UNITS[power - 1]}"
    return f"{number:.0f}"
