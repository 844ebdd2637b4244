"""The forms of the host pages. The registry judges what they hold, as it does for every door."""

import hashlib
from typing import Any

from django import forms
from django.contrib.sessions.backends.base import SessionBase
from django.http import QueryDict

from runs.errors import BadInput
from runs.models import Host
from workers import keys


class RegistryForm(forms.Form):
    """A form whose fields are named as the registry names them in its errors."""

    def __init__(self, data: QueryDict | None = None, **options: Any) -> None:
        super().__init__(data, auto_id="%s", label_suffix="", **options)

    def refuse(self, error: BadInput) -> None:
        """Shows each problem at its field, or else above the form."""
        for name, problem in (error.fields or {"": str(error)}).items():
            self.add_error(name if name in self.fields else None, problem)


def _text(example: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(widget=widget, **options)


def _optional(name: str) -> forms.CharField:
    """A field with the label and help of the model's."""
    field: Any = Host._meta.get_field(name)
    return _text(label=field.verbose_name.capitalize(), help_text=field.help_text, required=False)


class AllowForm(RegistryForm):
    """What runs may do to a host."""

    allowed = forms.MultipleChoiceField(
        choices=[*Host.Permission.choices, ("all", "all"), ("none", "none")], required=False
    )
    scratch_device = _text(
        "/dev/sdb", required=False, help_text="For formatting. Everything on it will be lost."
    )


class HostForm(RegistryForm):
    """What every host that runs benchmarks has."""

    name = _text("nuc1")
    work_dir = _optional("work_dir")
    tool_path = _optional("tool_path")
    listen_address = _optional("listen_address")

    def settings(self) -> dict[str, Any]:
        """The values of a valid form, as fields of the host."""
        settings = {name: self.cleaned_data[name] for name in HostForm.base_fields}
        settings["listen_address"] = settings["listen_address"] or None
        return settings


class SshHostForm(HostForm):
    """A host that is reached over SSH.

    A private key is never written into a page. Until the host is stored it waits in the
    session, encrypted, and `keyed` says which key this page is waiting with.
    """

    address = _text("nuc1.example.org")
    port = forms.IntegerField(widget=forms.TextInput({"inputmode": "numeric"}))
    user = _text(label="SSH user", help_text="It need not be root")
    jump = forms.ModelChoiceField(
        Host.objects.filter(kind=Host.Kind.SSH),
        label="Jump host",
        to_field_name="name",
        empty_label="none",
        required=False,
    )
    use_agent = forms.BooleanField(
        label="Use an SSH agent", help_text="That of the site and its workers", required=False
    )
    key = forms.CharField(required=False)
    passphrase = forms.CharField(required=False, strip=False)
    keyed = forms.CharField(required=False)
    fingerprint = forms.CharField(required=False)

    REACH = ("address", "port", "user", "jump", "use_agent")

    def __init__(self, data: QueryDict | None, session: SessionBase, **options: Any) -> None:
        super().__init__(data, **options)
        self.session = session
        self.waiting_key = ""  # the mark of the key that the next page waits with
        self.sealed_key = ""

    def clean(self) -> None:
        pasted = self.cleaned_data.get("key")
        if pasted:
            self._keep(pasted.replace("\r\n", "\n"))
        elif "keyed" not in self.data:
            return
        elif not self._is_still_kept():
            self.add_error("key", "The key that you gave is no longer kept. Paste the key again.")
            return
        kept = self.session["host_key"]
        self.waiting_key = kept["mark"]
        passphrase = self.cleaned_data.get("passphrase") or keys.decrypt(kept["passphrase"])
        self.session["host_key"] = kept | {"passphrase": keys.encrypt(passphrase)}
        try:
            self.sealed_key = keys.seal(keys.decrypt(kept["key"]), passphrase)
        except BadInput as error:
            self.add_error("key", str(error))

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        for name in self.REACH:
            settings[name] = self.cleaned_data[name]
        if self.sealed_key:
            settings["private_key"] = self.sealed_key
        return settings

    def forget_key(self) -> None:
        """Call once the host is stored."""
        if self.waiting_key:
            del self.session["host_key"]

    def _keep(self, key: str) -> None:
        self.session["host_key"] = {
            "mark": hashlib.sha256(key.encode()).hexdigest()[:16],
            "key": keys.encrypt(key),
            "passphrase": keys.encrypt(""),
        }

    def _is_still_kept(self) -> bool:
        """False after a new sign-in, or once another tab has given another key."""
        kept = self.session.get("host_key")
        return kept is not None and self.cleaned_data.get("keyed") in ("", kept["mark"])
