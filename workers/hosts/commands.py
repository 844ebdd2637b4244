"""Commands that an administrator lets plans run on any host."""

from runs.errors import BadInput
from runs.models import Registered, audit
from runs.validation import check_name, one_line
from runs.workloads.custom import check_line


def register_command(name: str, line: str) -> Registered:
    """Stores a command under a name, in place of any that had this name."""
    try:
        name = check_name(name)
        line = check_line(one_line(line))
    except ValueError as error:
        raise BadInput(f"the command cannot be registered: {error}") from None
    registered = Registered.objects.filter(name=name).first() or Registered(name=name)
    registered.line = line
    audit(f"registered the command {registered}")
    registered.save()
    return registered
