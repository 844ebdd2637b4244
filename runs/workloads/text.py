"""Released names that live in `runs.tool_output`."""

from runs.tool_output import NUMBER, columns, last, numbers, runs_in, squeezed

__all__ = ["NUMBER", "columns", "last", "numbers", "runs_in", "squeezed"]
