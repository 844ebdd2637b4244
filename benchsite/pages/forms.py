"""What the pages' Django forms share."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from runs.errors import BadInput
from runs.validation import one_line


class LineField(forms.CharField):
    """One line of text, without control characters."""

    def to_python(self, value: Any) -> str:
        try:
            return one_line(super().to_python(value) or "")
        except ValueError as error:
            raise ValidationError(f"It {error}.") from None


def cleaned(form: forms.Form) -> dict[str, Any]:
    """The data of a small form, whose mistakes are shown as one message and not field by field."""
    if form.is_valid():
        return form.cleaned_data
    problems = {}
    for name, errors in form.errors.items():
        problems[str(form[name].label)] = str(errors[0])
    raise BadInput(fields=problems)
