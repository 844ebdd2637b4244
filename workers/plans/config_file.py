"""A whole my.cnf or postgresql.conf, as settings. Each is then read back like any other."""

import re

from runs.conditions import is_secret
from workers.databases.base import Database, Overridden

_LINE = re.compile(
    r"""(?P<name>[\w.-]+)(?:\s*=\s*|\s+|$)"""
    r"""(?:'(?P<single>(?:[^']|'')*)'|"(?P<double>[^"]*)"|(?P<bare>[^#]*?))\s*(?:#.*)?"""
)
_HAS_A_VALUE = re.compile(r"[\w.-]+\s*[^\w.\s#-]|\S+\s+[^#\s]")
_LONGEST_LINE = 2000
# The settings whose repeated lines add up, with what joins their values.
_ADDS_UP = {"plugin_load_add": ";", "optimizer_switch": ","}


def read_config(text: str, kind: type[Database]) -> tuple[dict[str, str], list[str]]:
    """The settings, and the names that were left out as paths, sockets or secrets."""
    settings: dict[str, str] = {}
    left_out = []
    is_for_the_server = True
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        line = line.strip()
        section = re.match(r"\[(.*?)]", line)
        if section:
            is_for_the_server = section[1].lower() in kind.config_sections
            if not is_for_the_server:
                left_out.append(section[0])
        elif re.match(r"!?include", line):
            left_out.append(line)
        elif is_for_the_server and line and not line.startswith(("#", ";")):
            name, value = _name_and_value(number, line)
            try:
                _add(settings, kind.check_setting(name, value), value)
            except Overridden:
                left_out.append(name)
            except ValueError as error:
                raise ValueError(f"line {number}: {name} {error}") from None
    return settings, left_out


def _name_and_value(number: int, line: str) -> tuple[str, str]:
    """Reads one line. A name that stands alone is a switch, and is on."""
    parts = len(line) <= _LONGEST_LINE and _LINE.fullmatch(line)
    if not parts:
        raise ValueError(f"line {number} is not NAME = VALUE")
    if not _HAS_A_VALUE.match(line):
        return parts["name"], "on"
    if parts["single"]:
        return parts["name"], parts["single"].replace("''", "'")
    return parts["name"], parts["double"] or parts["bare"] or ""


def _add(settings: dict[str, str], name: str, value: str) -> None:
    if is_secret(name):
        raise Overridden
    if name in _ADDS_UP and name in settings:
        settings[name] += _ADDS_UP[name] + value
    else:
        settings[name] = value
