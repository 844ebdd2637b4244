"""What variants and their conditions are called in a picture: short, and only what differs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from runs import conditions
from runs.analysis import pairing
from runs.analysis.facts import RunFacts
from runs.analysis.wording import count, some

LONG_NAME = 32  # characters
_SPEAK_FOR_THEMSELVES = {*conditions.KEYS, "version"} - {"smt", "cpus_online"}
K = TypeVar("K")


def condition_label(key: str, value: str) -> str:
    """A value, with its key where it would mean nothing alone."""
    if key in _SPEAK_FOR_THEMSELVES or key == "host":
        return value
    return f"{conditions.short(key)}={value}"


def what_differs(conditions_of: Mapping[K, Mapping[str, str]]) -> dict[K, str]:
    """A label for each set of conditions, without the words that tell none of them apart."""
    words_of = {name: _words(values) for name, values in conditions_of.items()}
    holders = defaultdict(set)
    for name, words in words_of.items():
        for word in words:
            holders[word].add(name)
    # Of words that always come together, such as ext4 and data=ordered, the first is enough.
    first_with_holders: dict[frozenset[K], str] = {}
    for word, names in holders.items():
        if len(names) < len(words_of):
            first_with_holders.setdefault(frozenset(names), word)
    telling = set(first_with_holders.values())
    labels = {}
    for name, words in words_of.items():
        labels[name] = ", ".join(word for word in words if word in telling) or pairing.UNSET
    return labels


def _words(values: Mapping[str, str]) -> list[str]:
    words = []
    for key, value in values.items():
        if value == pairing.UNSET:
            continue
        if key == "mount_options":
            words += conditions.mount_options(value).split(",")
        else:
            words.append(condition_label(key, value))
    return list(filter(None, words))


def steady_conditions(runs: Sequence[RunFacts], keys: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each variant's values of those keys that no variant's own runs differ in."""
    values_of: dict[str, dict[str, str]] = {run.variant: {} for run in runs}
    for key in keys:
        value_of_run = pairing.values_of(runs, key)
        seen_in = defaultdict(set)
        for run in runs:
            seen_in[run.variant].add(value_of_run[run.id])
        is_steady = all(len(values) == 1 for values in seen_in.values())
        if is_steady:
            for variant, [value] in seen_in.items():
                values_of[variant][key] = value
    return values_of


def variant_labels(described: Mapping[str, str]) -> dict[str, str]:
    """A label for each variant, given a description of what sets it apart.

    The descriptions serve if they tell all variants apart, and the names are too long or only add
    a key to them. Otherwise each variant keeps its name.
    """
    longest_name = max(map(len, described), default=0)
    longest_label = max(map(len, described.values()), default=0)
    are_distinct = len(set(described.values())) == len(described)
    are_long = longest_name > max(LONG_NAME, longest_label)
    only_add_a_key = all(name.endswith(f"={label}") for name, label in described.items())
    if are_distinct and len(described) > 1 and (are_long or only_add_a_key):
        return dict(described)
    return {name: name for name in described}


def hardware_of(runs: Sequence[RunFacts]) -> str:
    """The hosts that the runs were on, each with its processor and memory if it told them."""
    observed_on = {run.host: run.observed for run in runs}
    hosts = []
    for host, observed in observed_on.items():
        facts = [observed.get("cpu", "")]
        if observed.get("cpus_online", "").isdecimal():
            facts.append(count(int(observed["cpus_online"][:9]), "CPU"))
        facts.append(observed.get("memory", ""))
        known = ", ".join(filter(None, facts))
        hosts.append(f"{host} ({known})" if known and observed.get("cpu") else host)
    return some(hosts, 3) if hosts else ""
