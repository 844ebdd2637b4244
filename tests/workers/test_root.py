"""Root is reached in one place, so that one place can refuse it."""

import re
from pathlib import Path

import workers

WORKERS = Path(workers.__file__).parent
BECOMES_ROOT = re.compile(r"\b(sudo|doas|pkexec)\b")


def test_only_the_rig_becomes_root():
    sources = [*WORKERS.rglob("*.py"), *WORKERS.rglob("*.sh")]
    naming_it = set()
    for source in sources:
        if BECOMES_ROOT.search(source.read_text()):
            naming_it.add(str(source.relative_to(WORKERS)))
    # tools.py spells a line for the user to paste, and does not run it.
    assert naming_it == {"rig.py", "hosts/tools.py"}
