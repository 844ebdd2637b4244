"""The `benchsite` command, which `manage.py` also is."""

import os
import sys
from pathlib import Path

import django
from django.core import management

from benchsite import __version__


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.settings")
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"benchsite {__version__}")
    elif sys.argv[1:] in ([], ["--help"], ["-h"], ["help"]):
        print(_help())
    else:
        management.execute_from_command_line(sys.argv)


def _help() -> str:
    """The list of benchsite's own commands. Django's help would bury them among its own."""
    django.setup()
    apps = management.get_commands()
    our_commands = sorted(name for name in apps if apps[name] == "benchsite")
    lines = [f"Usage: {Path(sys.argv[0]).name} COMMAND [--help]", ""]
    for name in our_commands:
        command = management.load_command_class("benchsite", name)
        lines.append(f"  {name:16}{command.help}")
    lines += ["", "Django's own, such as check and shell, work too: help --commands"]
    return "\n".join(lines)


if __name__ == "__main__":
    main()
