from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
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
from benchsite.sent_forms import shown_once
from runs.models import Event

FAILED = "failed to sign in"
MOST_FAILURES, WITHIN = 5, timedelta(minutes=10)  # for one name


class SignIn(LoginView):
    template_name = "sign_in.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        typed = User.normalize_username(request.POST.get("username", "").strip()).replace("\0", "")
        # Any other text may be a password in the wrong field.
        name = typed if User.objects.filter(username=typed).exists() else "(an unknown user)"
        # Noted first, so that attempts made at once all count.
        attempt = Event.objects.create(who=name, what=FAILED)
        recent = Event.objects.filter(who=name, what=FAILED, at__gt=timezone.now() - WITHIN)
        if recent.count() > MOST_FAILURES:
            attempt.delete()
            return error_page(request, 429, "Too many tries. Wait ten minutes, or use a link.")
        response = super().post(request, *args, **kwargs)
        if response.status_code == 302:
            attempt.delete()
        return response


sign_in = needs(Role.ANYONE)(SignIn.as_view())
sign_out = needs(Role.ANYONE)(LogoutView.as_view())


@needs(Role.ANYONE)
@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := SignInLink.redeem(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        advice = "This link has been used, or is too old. For another, run the command sign_in_link"
        return error_page(request, 403, advice)
    return redirect("home")


@needs(Role.VIEWER)
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    action = request.POST.get("action", "")
    kind = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = kind(user, request.POST if action == "password" else None)
    for field in form.fields.values():
        field.help_text = ""
        field.widget.attrs.pop("autofocus", None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is set.")
        return redirect("account")
    tokens = Token.objects.filter(user=user).order_by("id")
    for token in tokens.all():
        if action == f"revoke {token.pk}":
            token.delete()
    context = {
        "form": form,
        "role": role_of(user).name.lower(),
        "new_token": Token.issue(user) if action == "token" else "",
        "tokens": tokens,
    }
    response = render(request, "account.html", context)
    return shown_once(response, request.path) if action == "token" else response
