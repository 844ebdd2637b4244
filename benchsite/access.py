"""Who may do what. Every page and API route names the role that it needs."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from runs.errors import BadInput
from runs.models import audit

OPERATORS = "operators"


class Role(IntEnum):
    ANYONE = 0
    READER = 1  # results, but no addresses, SSH users or logs
    VIEWER = 2
    OPERATOR = 3
    ADMINISTRATOR = 4


def role_of(user: Any) -> Role:
    if not user.is_authenticated:
        return Role.READER if settings.READ_WITHOUT_SIGN_IN else Role.ANYONE
    if user.is_superuser:
        return Role.ADMINISTRATOR
    if not hasattr(user, "operates"):  # a user object lasts one request
        user.operates = user.groups.filter(name=OPERATORS).exists()
    return Role.OPERATOR if user.operates else Role.VIEWER


View = TypeVar("View", bound=Callable)


def needs(role: Role) -> Callable[[View], View]:
    """A view without this is for administrators only, so that none is left open by oversight."""

    def mark(view: View) -> View:
        view.role = role  # type: ignore[attr-defined]
        return view

    return mark


def role_for(view: Callable | None) -> Role:
    return getattr(view, "role", Role.ADMINISTRATOR)


def in_templates(request: HttpRequest) -> dict[str, Any]:
    role = role_of(request.user) if hasattr(request, "user") else Role.ANYONE
    return {"is": {each.name.lower(): role >= each for each in Role}}


def user_named(name: str, role: Role) -> User:
    """`role` is for a user who is new. Nobody has a password until they set one."""
    if user := User.objects.filter(username=name).first():
        if not user.is_active:
            raise BadInput(f"the user {name!r} is deactivated")
        return user
    user = User(username=name)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise BadInput(f"{name[:60]!r} cannot be a user's name: {error.messages[0]}") from None
    user.save()
    set_role(user, role)
    return user


@transaction.atomic
def set_role(user: User, role: Role | None) -> None:
    """With no role, the user can do nothing, and their sign-ins and tokens end for good."""
    user.is_active = role is not None
    user.is_superuser = user.is_staff = role == Role.ADMINISTRATOR
    user.save()
    user.groups.clear()
    if role == Role.OPERATOR:
        operators, _ = Group.objects.get_or_create(name=OPERATORS)
        user.groups.add(operators)
    audit(f"made {user} {role.name.lower() if role else 'inactive'}")
