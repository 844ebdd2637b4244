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
    numbers = {}
    for value in values:
        plain = conditions.plain_value(value)
        is_a_switch = value.isalpha()  # `on` has the plain value 1
        if is_a_switch or not _NUMBER.fullmatch(plain):
            return None
        numbers[value] = float(plain)
    if _may_be_versions(key, values):
        return None
    return numbers


def _may_be_versions(key: str, values: Collection[str]) -> bool:
    """Whether the dots in values that look like numbers are more likely those of versions."""
    if key.startswith(_NUMERIC_KEYS):
        return False
    has_dots = any("." in value for value in values)
    has_fractions = any(value.startswith("0.") for value in values)
    return has_dots and not has_fractions


def in_natural_order(key: str, values: Collection[str]) -> list[str] | None:
    """The values sorted, if they are numbers, sizes, versions, or names that only count up."""
    numbers = numbers_of(key, values)
    if numbers is not None:
        return sorted(values, key=numbers.__getitem__)
    if any(map(_HASH.fullmatch, values)):
        return None
    are_versions = all(map(_VERSION.match, values))
    if are_versions or _differ_only_in_digits(values):
        return sorted(values, key=_version_key)
    return None


def _differ_only_in_digits(values: Collection[str]) -> bool:
    """Whether the values are one name with different numbers in it, as "night 9" and "night 10"."""
    stems = {re.sub(r"\d+", "0", value) for value in values}
    return len(stems) == 1


def _version_key(value: str) -> list[list[tuple[int, str]]]:
    """A sort key that goes word by word, so that a kernel with boot flags follows it without."""
    return [conditions.version_order(word) for word in value.split()]


def spelled_alike(key: str, values: Collection[str]) -> dict[str, str]:
    """What to call each value. Among sizes, 134217728 is called 128M."""
    numbers = numbers_of(key, values)
    if numbers and any(map(_ends_in_a_unit, values)):
        return {value: _size(number) for value, number in numbers.items()}
    return {value: value for value in values}


def _ends_in_a_unit(value: str) -> bool:
    return value[-1].upper() in _UNITS


def _size(number: float) -> str:
    """A number of bytes, in the largest unit that divides it evenly."""
    for power in range(len(_UNITS), 0, -1):
        if number and number % 1024**power == 0:
            return f"{number / 1024**power:.0f}{_UNITS[power - 1]}"
    return f"{number:.0f}"
