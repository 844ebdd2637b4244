"""When two sets of conditions are the same, and what to call the ones that are not."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Conditions = dict[str, str]

KEYS = (
    "kernel",
    "boot_params",
    "filesystem",
    "mount_options",
    "io_scheduler",
    "write_cache",
    "smt",
    "cpus_online",
    "database",
)
SETTING = "settings."

# These say where the system is and how it talks while booting, not how the kernel behaves.
_BOOT_PLUMBING = re.compile(
    r"(BOOT_IMAGE|BOOTIF|initrd|root|rootfstype|resume|resume_offset|console|earlyprintk|panic"
    r"|vt\.handoff|rd\.[\w.]+|benchsite\.run)=.*|ro|rw|rootwait|quiet|splash|rhgb"
)
# mount(8) keeps these to itself; the kernel never sees them.
_MOUNT_PLUMBING = re.compile(r"defaults|rw|auto|noauto|nofail|_netdev|nouser|[xX]-.*|comment=.*")
_MOUNT_SPELLINGS = {"barrier=0": "nobarrier", "barrier=1": "barrier"}
_SIZE = re.compile(r"(\d{1,20})([kmgt])", re.IGNORECASE)
_SWITCH = {"on": "1", "true": "1", "yes": "1", "off": "0", "false": "0", "no": "0"}
_SECRET = re.compile(r"(password|passwd|secret|_auth|secret_key|access_key)$", re.IGNORECASE)


_IN_A_LOG = re.compile(
    r"((?i:(?:password|passwd|secret|_pwd)[\"']?[ \t]?=[ \t]?|--(?:\w+-)?password[ \t]+(?!-))"
    r"|\[pass]:[ \t]*|option p with value |[ \t]-p[ \t]?(?=[^\s-])|(?<=://)[^\s:/@]{1,100}:(?=[^\s@/]+@))"
    r"(?:'[^'\n]*'|\"[^\"\n]*\"|[^\s@]+(?=@[\w.]+[:/])|\S+)"
)


def split_boot_params(text: str) -> list[str]:
    """The kernel's own parameters: whatever follows `--` is for init."""
    words = re.findall(r'(?:[^\s"]|"[^"]*")+', text)
    return words[: words.index("--")] if "--" in words else words


def boot_params(text: str) -> str:
    """Sorted by name. Values of one name keep their order, since the last one usually wins."""
    words = [word for word in split_boot_params(text) if not _BOOT_PLUMBING.fullmatch(word)]
    last_of_each = reversed(dict.fromkeys(reversed(words)))
    return " ".join(sorted(last_of_each, key=lambda word: word.partition("=")[0]))


def mount_option_name(option: str) -> str:
    """What an option sets: `discard` and `nodiscard` set one thing, and so the last wins."""
    return option.partition("=")[0].removeprefix("no")


def mount_options(text: str) -> str:
    chosen = {}
    for word in re.split(r"[,\s]+", text):
        if word and not _MOUNT_PLUMBING.fullmatch(word):
            name, equals, value = _MOUNT_SPELLINGS.get(word, word).partition("=")
            if name.endswith("size"):
                value = _kibibytes(plain_value(value))
            chosen[mount_option_name(name)] = name + equals + value
    return ",".join(sorted(chosen.values()))


def _kibibytes(value: str) -> str:
    whole = value.isdecimal() and len(value) < 40 and int(value) % 1024 == 0
    return f"{int(value) // 1024}k" if whole else value


def plain_value(text: str) -> str:
    """One spelling for a setting's value: `2G` is 2147483648, `ON` is 1, `75.000` is 75."""
    if size := _SIZE.fullmatch(text):
        return str(int(size[1]) * 1024 ** (1 + "kmgt".index(size[2].lower())))
    if re.fullmatch(r"\d+\.\d+", text):
        return text.rstrip("0").rstrip(".")
    return _SWITCH.get(text.lower(), text.lower())


def canonical(conditions: Mapping[str, str]) -> Conditions:
    """Equal for two sets of conditions that differ only in order, spelling and empty values."""
    spelled = {key: canonical_value(key, value) for key, value in conditions.items()}
    return {key: value for key, value in spelled.items() if value}


def canonical_value(key: str, value: str) -> str:
    """The one spelling of a condition's value."""
    if key == "boot_params":
        return boot_params(value)
    if key == "mount_options":
        return mount_options(value)
    if key == "filesystem":
        return value.lower()
    if key.startswith(SETTING):
        return plain_value(value) or "''"  # a variable set to nothing is not an unset one
    return value


def as_run(requested: Mapping[str, str], observed: Mapping[str, str]) -> Conditions:
    """The standard keys and those that a run asked for, as found where they were observed."""
    found = {**requested, **observed}
    return {
        key: value for key, value in found.items() if value and (key in KEYS or key in requested)
    }


def masked(log: str) -> str:
    """Tools echo their command lines."""
    return _IN_A_LOG.sub(lambda found: f"{found[1]}(hidden)", log)


def without_secrets(conditions: Mapping[str, str]) -> Conditions:
    return {k: "(hidden)" if v and is_secret(k) else v for k, v in conditions.items()}


def is_secret(key: str) -> bool:
    return bool(_SECRET.search(key))


def in_order(keys: Sequence[str] | set[str]) -> list[str]:
    """The standard keys first, database settings last."""
    rank = {key: i for i, key in enumerate(KEYS)}
    return sorted(keys, key=lambda k: (rank.get(k, len(KEYS)), k.startswith(SETTING), k))


def differing(sets: Sequence[Mapping[str, str]]) -> list[str]:
    """The keys on which the sets do not all agree."""
    unequal = {key for other in sets[1:] for key, _ in sets[0].items() ^ other.items()}
    spelled = {k: {canonical_value(k, c[k]) if k in c else "" for c in sets} for k in unequal}
    return in_order({key for key, values in spelled.items() if len(values) > 1})


def of_workload(options: Mapping[str, Any], without: Sequence[str] = ()) -> Conditions:
    """A workload's options as conditions, so that variants can be told apart by them too."""
    return {
        f"workload.{key}": ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in options.items()
        if key not in without
    }


def short(key: str) -> str:
    return re.sub(r"^(settings|sysctl|workload)\.", "", key)


def describe(conditions: Mapping[str, str], keys: Sequence[str]) -> str:
    """A name for a set of conditions, from these of its keys."""
    speak_for_themselves = {*KEYS} - {"smt", "cpus_online"}
    words = [
        conditions[k] if k in speak_for_themselves else f"{short(k)}={conditions[k]}"
        for k in keys
        if conditions.get(k)
    ]
    return " ".join(words) or "default"


def version_order(release: str) -> list[tuple[int, str]]:
    """A sort key that puts 4.8 before 4.13, and 6.1-rc3 before 6.1."""
    release = re.sub(r"^(\d+\.\d+)(?!\.?\d)", r"\1.0", release)
    parts = re.findall(r"\d{1,18}|[^\W\d]+", release)
    key = [(int(p), "") if p.isdecimal() else (-3 if p == "rc" else -1, p) for p in parts]
    return [*key, (-2, "")]
