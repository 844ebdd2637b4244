from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from benchsite.access import Role, needs, role_of, set_role, user_named
from benchsite.models import SignInLink, Token
from benchsite.sent_forms import shown_once
from runs.errors import BadInput
from runs.models import Event, Site, audit
from workers import notices

ROLES = {role.name.lower(): role for role in Role if role >= Role.VIEWER}


@needs(Role.ADMINISTRATOR)
@never_cache
def administration(request: HttpRequest) -> HttpResponse:
    context = {"roles": [*ROLES, "inactive"], "site": Site.get()}
    if request.method == "POST":
        if not (invited := _act(request, request.POST.get("action", ""))):
            return redirect("administration")
        SignInLink.objects.filter(user=invited).delete()
        audit(f"made a sign-in link for {invited}")
        link = request.build_absolute_uri(f"/sign-in/{SignInLink.issue(invited)}/")
        context |= {"invited": invited, "link": link}
    users = User.objects.order_by("username").prefetch_related("token_set")
    context["users"] = [(u, role_of(u).name.lower() if u.is_active else "inactive") for u in users]
    context["events"] = Paginator(Event.objects.order_by("-id"), 50).get_page(
        request.GET.get("page")
    )
    response = render(request, "administration.html", context)
    return shown_once(response, request.path) if "link" in context else response


def _act(request: HttpRequest, action: str) -> User | None:
    """Returns the user to show a sign-in link for, if any."""
    name, role = request.POST.get("name", "").strip(), ROLES.get(request.POST.get("role", ""))
    if action == "notices":
        notices.configure(request.POST.get("emails", ""), request.POST.get("webhook") or None)
        messages.success(request, "Saved.")
    elif action == "no-webhook":
        notices.configure(Site.get().emails, "")
    elif action == "add" and role:
        if User.objects.filter(username=name).exists():
            raise BadInput(f"there is already a user {name!r}")
        return user_named(name, role)
    else:
        user = get_object_or_404(User, username=name)
        if action == "link":
            return user
        if action == "revoke":
            Token.objects.filter(user=user).delete()
            audit(f"revoked the tokens of {user}")
        elif user == request.user:
            raise BadInput(
                "another administrator must change your role, so that one is always left"
            )
        else:
            set_role(user, role)
    return None
