"""The administrators' page: users, where notices go, and the audit trail."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from benchsite.access import Role, needs, role_of, set_role, user_named
from benchsite.models import SignInLink, Token
from benchsite.pages.forms import cleaned
from benchsite.sent_forms import shown_once
from runs.errors import BadInput
from runs.models import Delivery, Event, Site
from workers import notices

ROLES = {role.name.lower(): role for role in Role if role >= Role.VIEWER}
INACTIVE = "inactive"
EVENTS_A_PAGE = 50


class NewUserForm(forms.Form):
    name = forms.CharField(
        label="A new user's name", max_length=150, validators=[UnicodeUsernameValidator()]
    )
    role = forms.ChoiceField(choices=[(name, name) for name in ROLES])

    def clean_name(self) -> str:
        name = User.normalize_username(self.cleaned_data["name"])
        if User.objects.filter(username=name).exists():
            raise ValidationError("A user of this name already exists.")
        return name


class UserForm(forms.Form):
    name = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        error_messages={"invalid_choice": "There is no such user."},
    )


class RoleForm(UserForm):
    role = forms.ChoiceField(choices=[(name, name) for name in (*ROLES, INACTIVE)])


class NoticesForm(forms.Form):
    """notices.configure() checks the addresses, for the command too."""

    emails = forms.CharField(label="Email addresses", required=False, help_text="With commas.")
    webhook = forms.CharField(
        required=False,
        widget=forms.URLInput({"autocomplete": "off"}),
        help_text="It may start with https://user:password@. Left empty, a stored one stays.",
    )


@needs(Role.ADMINISTRATOR)
@never_cache
def administration(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    action = request.POST.get("action", "")
    return ACTIONS.get(action, _change_role)(request)


def _page(request: HttpRequest, status: int = HTTPStatus.OK, **more: Any) -> HttpResponse:
    site = Site.get()
    users = User.objects.order_by("username").prefetch_related("token_set")
    events = Paginator(Event.objects.order_by("-id"), EVENTS_A_PAGE)
    context = {
        "users": [(user, _role_name(user)) for user in users],
        "roles": [*ROLES, INACTIVE],
        "new_user": NewUserForm(),
        "site": site,
        "notices_form": NoticesForm(initial={"emails": site.emails}),
        "lacks_mail_server": site.emails and not settings.EMAIL_HOST,
        "deliveries": Delivery.objects.order_by("channel"),
        "events": events.get_page(request.GET.get("page")),
    }
    return render(request, "administration.html", context | more, status=status)


def _role_name(user: User) -> str:
    return role_of(user).name.lower() if user.is_active else INACTIVE


def _add_user(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST)
    if not form.is_valid():
        return _page(request, HTTPStatus.BAD_REQUEST, new_user=form)
    user = user_named(form.cleaned_data["name"], ROLES[form.cleaned_data["role"]])
    return _page_with_link(request, user)


def _make_link(request: HttpRequest) -> HttpResponse:
    user = cleaned(UserForm(request.POST))["name"]
    if not user.is_active:
        raise BadInput(f"the user {user} is deactivated, so a link would not work")
    return _page_with_link(request, user)


def _page_with_link(request: HttpRequest, user: User) -> HttpResponse:
    link = request.build_absolute_uri(f"/sign-in/{SignInLink.replace(user)}/")
    return shown_once(_page(request, invited=user, link=link), request.path)


def _revoke_tokens(request: HttpRequest) -> HttpResponse:
    user = cleaned(UserForm(request.POST))["name"]
    for token in Token.objects.filter(user=user):
        token.revoke()
    messages.success(request, f"Revoked the tokens of {user}.")
    return redirect("administration")


def _change_role(request: HttpRequest) -> HttpResponse:
    form = cleaned(RoleForm(request.POST))
    user = form["name"]
    if user == request.user:
        raise BadInput("another administrator must change your role, so that one is always left")
    set_role(user, ROLES.get(form["role"]))
    messages.success(request, f"The role of {user} is now {form['role']}.")
    return redirect("administration")


def _save_notices(request: HttpRequest) -> HttpResponse:
    form = NoticesForm(request.POST)
    if form.is_valid():
        try:
            notices.configure(form.cleaned_data["emails"], form.cleaned_data["webhook"] or None)
        except BadInput as error:
            for name, problem in error.fields.items():
                form.add_error(name, problem)
    if form.errors:
        return _page(request, HTTPStatus.BAD_REQUEST, notices_form=form)
    if request.POST["action"] == "test-notices":
        _send_test(request)
    else:
        messages.success(request, "Saved.")
    return redirect("administration")


def _send_test(request: HttpRequest) -> None:
    deliveries = notices.send_test()
    if any(delivery.problem for delivery in deliveries):
        messages.error(request, "Saved, but the test failed. The cause is under Notices.")
    else:
        messages.success(request, "Saved, and the test was sent.")


def _remove_webhook(request: HttpRequest) -> HttpResponse:
    notices.configure(Site.get().emails, "")
    messages.success(request, "Removed the webhook.")
    return redirect("administration")


ACTIONS: dict[str, Callable[[HttpRequest], HttpResponse]] = {
    "add": _add_user,
    "link": _make_link,
    "revoke": _revoke_tokens,
    "notices": _save_notices,
    "test-notices": _save_notices,
    "no-webhook": _remove_webhook,
}
