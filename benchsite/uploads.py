"""Files and pasted text, as the import page and the API both receive them."""

import io
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from runs.errors import BadInput
from runs.importing.files import Reading, read_files
from runs.importing.labels import read_pairs
from runs.importing.unpacking import File, Unpacker

PASTED = "pasted text"


class Texts(forms.Field):
    """A field that may be sent many times."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return list(value or [])


class Lines(Texts):
    """A field that may be sent many times, or with a value on each line."""

    def to_python(self, value: Any) -> list[str]:
        lines = "\n".join(super().to_python(value)).splitlines()
        return [line.strip() for line in lines if line.strip()]


class ImportForm(forms.Form):
    """The fields of an import. It also takes `files`, and one file's label as a field KEY:NAME."""

    text = forms.CharField(required=False, strip=False)
    paths = Texts(required=False)  # an upload's own name has lost its folders
    skip = Texts(required=False)
    experiment = forms.CharField(required=False)
    variant = forms.CharField(required=False)
    host = forms.CharField(required=False)
    test = forms.CharField(required=False)
    pattern = Lines(required=False)
    set = Lines(required=False)
    action = forms.CharField(required=False)  # the page only previews, unless this is "store"
    dry_run = forms.BooleanField(required=False, widget=forms.TextInput)  # so that 0 is false

    def readings(self) -> list[Reading]:
        """What each file holds, with its labels. Nothing is stored."""
        if not self.is_valid():
            raise BadInput(fields={name: str(errors[0]) for name, errors in self.errors.items()})
        labels = read_pairs(self.cleaned_data["set"])
        for key in ("experiment", "variant", "host", "test"):
            if self.cleaned_data[key]:
                labels[key] = self.cleaned_data[key]
        skipped = frozenset(self.cleaned_data["skip"])
        files = (file for file in self._unpacked() if file.name not in skipped)
        return read_files(files, labels, self.cleaned_data["pattern"], self.labels_by_file)

    @cached_property
    def labels_by_file(self) -> dict[str, dict[str, str]]:
        """The labels that were typed for single files, by the file's name."""
        labels: dict[str, dict[str, str]] = defaultdict(dict)
        for field, value in self.data.items():
            key, colon, name = field.partition(":")
            if colon and value:
                labels[name][key] = str(value)
        return dict(labels)

    def _unpacked(self) -> Iterator[File]:
        """The plain files within the uploads, and then the pasted text as one more."""
        unpacker = Unpacker()
        uploads = self.files.getlist("files")
        names = self.cleaned_data["paths"]
        if len(names) != len(uploads):
            names = [upload.name for upload in uploads]
        for name, upload in zip(names, uploads, strict=True):
            yield from unpacker.stream(name.replace("\0", ""), upload, optional="/" in name)
        text = self.cleaned_data["text"].strip("\r\n")
        if text:
            yield from unpacker.stream(PASTED, io.BytesIO(text.encode()), optional=False)


def readings(form: QueryDict, uploads: MultiValueDict) -> list[Reading]:
    return ImportForm(form, uploads).readings()
