"""Form fields named by their path in a plan, so that an error finds its way back to its field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from django.http import QueryDict

from benchsite.pages import pairs
from runs.validation import as_text

Kind = Literal["text", "number", "numbers", "notes", "pairs", "select", "boxes", "flag"]


@dataclass
class Field:
    path: str
    title: str
    kind: Kind = "text"
    help: str = ""
    example: str = ""
    choices: Sequence[str] = ()  # for a text field, suggestions
    crosses: bool = False  # takes several values, written a | b
    lists: Sequence[str] = ()  # of pairs, the keys whose one value is a list, written a, b
    value: Any = None
    error: str = ""
    typed: str | None = None  # the value in the user's own spelling, comments and all

    def read(self, post: QueryDict) -> Any:
        """None where nothing was given. What cannot be converted is left for the schema."""
        text = post.get(self.path, "").replace("\r\n", "\n").strip()
        if self.kind == "boxes":
            return post.getlist(self.path) or None
        if not text:
            return None
        if self.kind == "flag":
            return True
        if self.kind == "number":
            numbers = [_number(part.strip()) for part in text.split("|")]
            return numbers if self.crosses and len(numbers) > 1 else _number(text)
        if self.kind == "numbers":
            return [_number(word) for word in re.split(r"[\s,]+", text) if word]
        if self.kind == "pairs":
            written = pairs.read_pairs(text, self._comment)
            return {name: self._entry(name, rest) for name, rest in written.items()}
        if self.kind == "text" and self.crosses:
            return _one_or_all(pairs.read_values(text))
        return text

    @property
    def _comment(self) -> re.Pattern[str] | None:
        """What starts a comment after a value. Labels are free text, and have none."""
        if not self.crosses:
            return None
        return pairs.ANY_HASH if self.path.endswith("settings") else pairs.HASH_AFTER_SPACE

    def _entry(self, name: str, text: str) -> Any:
        if name in self.lists:
            words = pairs.without_comment(text, self._comment).split(",")
            return [_number(word.strip()) for word in words if word.strip()]
        values = pairs.read_values(text, self._comment)
        if len(values) > 1 and not self.crosses:
            return text.strip()
        return _one_or_all(values)

    def keep_typed(self, post: QueryDict) -> None:
        """Shows the value just as it was typed, unless it has been changed since."""
        if self.kind != "boxes" and self.read(post) == self.value:
            self.typed = post.get(self.path, "")

    @property
    def text(self) -> str:
        """The inverse of read()."""
        if self.typed is not None:
            return self.typed
        if self.value in (None, ""):
            return ""
        if isinstance(self.value, dict):
            lines = (f"{name} = {self._pair(name, value)}" for name, value in self.value.items())
            return "\n".join(lines)
        if self.kind == "text" and self.crosses:
            return " | ".join(pairs.quoted(word or "default") for word in _words(self.value))
        between = ", " if self.kind == "numbers" else " | "
        return between.join(_words(self.value))

    def _pair(self, name: str, value: Any) -> str:
        if name in self.lists:
            return ", ".join(_words(value))
        return " | ".join(pairs.quoted(word) for word in _words(value))


def _number(text: str) -> int | str:
    grouped = re.fullmatch(r"\d{1,18}|\d{1,3}([,_ ]\d{3}){1,5}", text, re.ASCII)
    return int(re.sub(r"\D", "", text)) if grouped else text


def _one_or_all(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values


def _words(value: Any) -> list[str]:
    """A value, or each value of a list, as text."""
    values = value if isinstance(value, list) else [value]
    return [str(as_text(one)) for one in values]


def from_schema(path: str, schema: dict[str, Any]) -> Field:
    """The field for one property of a JSON schema."""
    schema = schema | schema.get("anyOf", [{}])[0]
    choices = schema.get("enum") or schema.get("items", {}).get("enum") or ()
    kinds: dict[Any, Kind] = {"integer": "number", "array": "numbers", "object": "pairs"}
    kind = kinds.get(schema.get("type"), "text")
    if schema.get("type") == "boolean":
        kind, choices = "select", ("on", "off")
    elif choices:
        kind = "boxes" if kind == "numbers" else "select"
    about = schema.get("description", "")
    return Field(path, schema["title"], kind, about, choices=choices, crosses=kind != "numbers")


def place_errors(fields: Sequence[Field], errors: dict[str, str]) -> list[str]:
    """Returns those that belong to no field."""
    by_path, others = {field.path: field for field in fields}, []
    for path, text in errors.items():
        owners = [p for p in by_path if f"{path}.".startswith(f"{p}.")]
        if not owners:
            others.append(f"{path}: {text}" if path else text)
            continue
        field = by_path[max(owners, key=len)]
        inner = path[len(field.path) + 1 :]
        text = f"{inner}: {text}" if field.kind == "pairs" and inner else text[0].upper() + text[1:]
        field.error = f"{field.error}\n{text}".strip()
    return others
