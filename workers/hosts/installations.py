"""Database builds that are installed beside the one that a host uses by default."""

from runs.models.stored import InstallationFacts
from workers.databases import all_databases
from workers.shell import Shell

PLACES = ("/opt", "/usr/local", "/usr/lib/postgresql")

# Asking a server for its version runs it, so the folders of other users are left alone.
_FOLDERS_WITH_PROGRAMS = """
for place; do
    for folder in "$place"/*; do
        owner=$(stat -L -c %u "$folder/bin" 2>/dev/null) || continue
        if [ "$owner" = 0 ] || [ "$owner" = "$(id -u)" ]; then echo "$folder"; fi
    done
done
"""


def find_installations(shell: Shell) -> list[InstallationFacts]:
    """Each build's database, version and folder. A plan names the folder as its `build`."""
    folders = shell.script(_FOLDERS_WITH_PROGRAMS, *PLACES).splitlines()
    installations: list[InstallationFacts] = []
    for name, database in all_databases().items():
        default = database.find(shell)
        for folder in folders:
            build = database.find(shell, folder)
            if build and build != default:
                installations.append({"database": name, "version": build.version, "folder": folder})
    return installations
