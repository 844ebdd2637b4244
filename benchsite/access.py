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
    """What someone may do. Each role may do all that the lower ones may."""

    ANYONE = 0
    READER = 1  # results, but no addresses, SSH users or logs
    VIEWER = 2
    OPERATOR = 3
    ADMINISTRATOR = 4


def role_of(user: Any) -> Role:
    """The role of a request's user, who may be anonymous."""
    if not user.is_authenticated:
        if settings.READ_WITHOUT_SIGN_IN:
            return Role.READER
        return Role.ANYONE
    if user.is_superuser:
        return Role.ADMINISTRATOR
    if not hasattr(user, "operates"):  # a user object lasts one request
        user.operates = user.groups.filter(name=OPERATORS).exists()
    if user.operates:
        return Role.OPERATOR
    return Role.VIEWER


View = TypeVar("View", bound=Callable)


def needs(role: Role) -> Callable[[View], View]:
    """Marks a view with the role that it needs.

    A view without this is for administrators only, so that none is left open by oversight.
    """

    def mark(view: View) -> View:
        view.role = role  # type: ignore[attr-defined]
        return view

    return mark


def role_for(view: Callable | None) -> Role:
    """The role that a view needs."""
    return getattr(view, "role", Role.ADMINISTRATOR)


def in_templates(request: HttpRequest) -> dict[str, Any]:
    """Lets a template ask whether its user has a role or a higher one, as in `is.operator`."""
    held = Role.ANYONE
    if hasattr(request, "user"):
        held = role_of(request.user)
    return {"is": {role.name.lower(): held >= role for role in Role}}


def user_named(name: str, role: Role) -> User:
    """The user of this name. One who is new is made with `role`, and without a password."""
    user = User.objects.filter(username=name).first()
    if user:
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
    """Gives a user a role. None deactivates them, which ends their sign-ins and tokens for good."""
    user.is_active = role is not None
    user.is_superuser = role == Role.ADMINISTRATOR
    user.is_staff = user.is_superuser
    user.save()
    user.groups.clear()
    if role == Role.OPERATOR:
        operators, _ = Group.objects.get_or_create(name=OPERATORS)
        user.groups.add(operators)
    if role:
        audit(f"made {user} {role.name.lower()}")
    else:
        audit(f"made {user} inactive")
