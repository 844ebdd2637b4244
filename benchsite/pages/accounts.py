"""Signing in, and a user's own page, with their password and tokens."""

from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from benchsite.access import Role, needs, role_of
from benchsite.models import SignInLink, Token
from benchsite.pages.errors import error_page
from benchsite.pages.forms import LineField
from benchsite.sent_forms import shown_once
from runs.errors import BadInput
from runs.models import Event, audit

FAILED = "failed to sign in"
MOST_FAILURES = 5  # for one name
WITHIN = timedelta(minutes=10)
LINK_USED_AT = "link_used_at"  # in the session
LINK_VOUCHES_FOR = timedelta(hours=1)  # in place of the old password


class TokenForm(forms.Form):
    name = LineField(label="Name of a new token", required=False, max_length=Token.NAME_LENGTH)


class SignIn(LoginView):
    """Django's sign-in page, which here locks a name after too many wrong passwords."""

    template_name = "sign_in.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        typed = User.normalize_username(request.POST.get("username", "").strip()).replace("\0", "")
        name = typed
        if not User.objects.filter(username=typed).exists():
            name = "(an unknown user)"  # what was typed may be a password in the wrong field
        # Noted first, so that attempts made at once all count.
        attempt = Event.objects.create(who=name, what=FAILED)
        recent = Event.objects.filter(who=name, what=FAILED, at__gt=timezone.now() - WITHIN)
        if recent.count() > MOST_FAILURES:
            attempt.delete()
            form = AuthenticationForm(request, initial={"username": typed})
            context = self.get_context_data(form=form, locked=True)
            return self.render_to_response(context, status=HTTPStatus.TOO_MANY_REQUESTS)
        response = super().post(request, *args, **kwargs)
        if response.status_code == 302:
            attempt.delete()
        return response


sign_in = needs(Role.ANYONE)(SignIn.as_view())
sign_out = needs(Role.ANYONE)(LogoutView.as_view())


@needs(Role.ANYONE)
@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    user = SignInLink.redeem(secret)
    if user:
        login(request, user)
        request.session[LINK_USED_AT] = timezone.now().timestamp()
    elif not request.user.is_authenticated:
        advice = "This link has been used, or is too old. For another, run the command sign_in_link"
        return error_page(request, 403, advice)
    return redirect("home")


@needs(Role.VIEWER)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    if request.method != "POST":
        return _page(request, user)
    action, _, token_id = request.POST.get("action", "").partition(" ")
    if action == "password":
        return _set_password(request, user)
    if action == "token":
        return _make_token(request, user)
    if action == "revoke":
        return _revoke_token(request, user, token_id)
    raise BadInput("the form named no action that this page has")


def _page(
    request: HttpRequest, user: User, status: int = HTTPStatus.OK, **more: Any
) -> HttpResponse:
    context = {
        "form": _password_form(request, user),
        "role": role_of(user).name.lower(),
        "tokens": Token.objects.filter(user=user).order_by("id"),
        "token_form": TokenForm(),
    }
    return render(request, "account.html", context | more, status=status)


def _came_by_link(request: HttpRequest) -> bool:
    """Whether this session used a sign-in link so lately that it needs no old password."""
    seconds_since = timezone.now().timestamp() - request.session.get(LINK_USED_AT, 0)
    return seconds_since < LINK_VOUCHES_FOR.total_seconds()


def _password_form(request: HttpRequest, user: User, data: Any = None) -> SetPasswordForm:
    form: SetPasswordForm
    if user.has_usable_password() and not _came_by_link(request):
        form = PasswordChangeForm(user, data)
    else:
        form = SetPasswordForm(user, data)
    for field in form.fields.values():
        field.help_text = ""
        field.widget.attrs.pop("autofocus", None)
    return form


def _set_password(request: HttpRequest, user: User) -> HttpResponse:
    form = _password_form(request, user, request.POST)
    if not form.is_valid():
        return _page(request, user, form=form)
    update_session_auth_hash(request, form.save())
    request.session.pop(LINK_USED_AT, None)
    audit("set their password")
    messages.success(request, "Your password is set.")
    return redirect("account")


def _make_token(request: HttpRequest, user: User) -> HttpResponse:
    form = TokenForm(request.POST)
    if not form.is_valid():
        return _page(request, user, HTTPStatus.BAD_REQUEST, token_form=form)
    secret = Token.issue(user, form.cleaned_data["name"])
    return shown_once(_page(request, user, new_token=secret), request.path)


def _revoke_token(request: HttpRequest, user: User, token_id: str) -> HttpResponse:
    for token in Token.objects.filter(user=user):
        if str(token.pk) == token_id:
            messages.success(request, f"Revoked the token {token.label}.")
            token.revoke()
    return redirect("account")
