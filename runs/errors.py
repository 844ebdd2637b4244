"""The errors that the pages, the API and the commands show to the user as they are."""


class BadInput(Exception):
    """Something the user can mend. `fields` maps a dotted path in the input to its problem."""

    def __init__(self, message: str = "", fields: dict[str, str] | None = None) -> None:
        self.fields = fields or {}
        problems = []
        for path, text in self.fields.items():
            if path:
                problems.append(f"{path}: {text}")
            else:
                problems.append(text)
        super().__init__(message or "; ".join(problems))


class BadLine(BadInput):
    """A slip at one line of a file that is in a known format."""

    def __init__(self, line: int, problem: object) -> None:
        super().__init__(f"line {line}: {problem}")
        self.line = line


class Conflict(BadInput):
    """Input that is well formed, but contradicts what is already stored."""


class NoExperiment(BadInput):
    """A file to import has no experiment to go into. A page gives its own remedy for `problem`."""

    def __init__(self, file_name: str) -> None:
        self.problem = f"{file_name} does not name its experiment"
        super().__init__(f"{self.problem}: give --experiment NAME")
