"""Passwords, tokens and users."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from benchsite.access import Role, role_of, set_role, user_named
from benchsite.models import Token
from runs.models import Event
from tests.helpers import manage

pytestmark = pytest.mark.django_db

NEW_PASSWORD = {
    "action": "password",
    "new_password1": "four odd words",
    "new_password2": "four odd words",
}


@pytest.fixture
def someone():
    user = user_named("someone", Role.OPERATOR)
    user.set_password("long forgotten")
    user.save()
    return user


def by_link():
    client = Client()
    client.get(manage("sign_in_link", "someone").strip())
    return client


def asks_for_the_old_password(client):
    return 'name="old_password"' in client.get("/account/").text


def trail():
    return [str(event) for event in Event.objects.order_by("id")]


def test_a_link_lets_a_forgotten_password_be_replaced_once(someone):
    client = by_link()
    assert client.post("/account/", NEW_PASSWORD).status_code == 302
    assert Client().login(username="someone", password="four odd words")
    assert asks_for_the_old_password(client)
    assert trail()[-1] == "someone set their password"


def test_the_old_password_is_needed_without_a_link_and_an_hour_after_one(someone, monkeypatch):
    by_password = Client()
    by_password.login(username="someone", password="long forgotten")
    by_password.post("/account/", NEW_PASSWORD)
    assert not Client().login(username="someone", password="four odd words")

    client = by_link()
    assert not asks_for_the_old_password(client)
    later = timezone.now() + timedelta(minutes=61)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert asks_for_the_old_password(client)


def deactivate_by_role(user):
    set_role(user, None)


def deactivate_as_the_admin_does(user):
    user.is_active = False
    user.save()


def deactivate_as_the_first_release_did(user):
    User.objects.filter(pk=user.pk).update(is_active=False)


@pytest.mark.parametrize(
    "deactivate",
    [deactivate_by_role, deactivate_as_the_admin_does, deactivate_as_the_first_release_did],
)
def test_reactivating_a_user_revives_no_sign_in_link_or_token(someone, signed_in, deactivate):
    administrator = signed_in()
    browser = by_link()
    link = manage("sign_in_link", "someone").strip()
    token = manage("create_token", "someone").strip()
    deactivate(someone)
    administrator.post("/administration/", {"name": "someone", "role": "operator"})

    assert browser.get("/account/").status_code == 302
    assert Client().get(link).status_code == 403
    assert Token.owner(token) is None
    assert by_link().get("/account/").status_code == 200
    assert administrator.get("/account/").status_code == 200


def test_a_change_of_role_keeps_sign_ins_and_tokens(someone):
    browser = by_link()
    token = manage("create_token", "someone").strip()
    set_role(someone, Role.VIEWER)
    assert browser.get("/account/").status_code == 200
    assert Token.owner(token) == someone


def test_too_many_tries_are_refused_on_the_sign_in_form(someone, client):
    for _ in range(6):
        response = client.post("/sign-in/", {"username": "someone", "password": "wrong"})
    assert response.status_code == 429
    assert "Too many tries" in response.text
    assert 'value="someone"' in response.text


def test_a_token_has_a_name_and_a_prefix_and_its_life_is_recorded(signed_in):
    client = signed_in(Role.VIEWER)
    secret = client.post("/account/", {"action": "token", "name": "nightly"}).context["new_token"]
    page = client.get("/account/").text
    assert "nightly" in page and secret[:6] in page and secret[:7] not in page

    client.post("/account/", {"action": f"revoke {Token.objects.get().pk}"})
    assert Token.owner(secret) is None
    assert trail()[-2:] == [
        f"viewer made the token nightly ({secret[:6]}…) of viewer",
        f"viewer revoked the token nightly ({secret[:6]}…) of viewer",
    ]


def test_a_token_with_too_long_a_name_is_not_made(signed_in):
    response = signed_in().post("/account/", {"action": "token", "name": "n" * 101})
    assert (response.status_code, Token.objects.count()) == (400, 0)
    assert "at most 100 characters" in response.text
    with pytest.raises(CommandError, match="at most 100 characters"):
        manage("create_token", "new", "--name", "n" * 101)
    assert not User.objects.filter(username="new").exists()


def test_nobody_revokes_anothers_token_from_their_account(someone, signed_in):
    secret = Token.issue(someone)
    signed_in(Role.VIEWER).post("/account/", {"action": f"revoke {Token.objects.get().pk}"})
    assert Token.owner(secret) == someone


def test_tokens_are_named_listed_and_revoked_by_command():
    secret = manage("create_token", "ci", "--name", "nightly").strip()
    assert f"nightly ({secret[:6]}…)" in manage("tokens", "ci")
    manage("tokens", "ci", "--revoke", Token.objects.get().pk)
    assert Token.owner(secret) is None
    assert trail()[-1].startswith("command line revoked the token nightly")
    with pytest.raises(CommandError, match="has no token 1"):
        manage("tokens", "ci", "--revoke", 1)


def test_tokens_deleted_together_in_the_admin_are_recorded(someone, signed_in):
    Token.issue(someone)
    Token.issue(someone)
    chosen = list(Token.objects.values_list("pk", flat=True))
    form = {"action": "delete_selected", "_selected_action": chosen, "post": "yes"}
    signed_in().post("/admin/benchsite/token/", form)
    assert sum("revoked the token" in line for line in trail()) == 2


def test_a_token_from_before_names_works_and_is_listed(someone):
    secret = Token.issue(someone)
    Token.objects.update(prefix="")
    assert Token.owner(secret) == someone
    assert f"number {Token.objects.get().pk}" in by_link().get("/account/").text


@pytest.mark.parametrize(
    ("name", "problem"), [("two words", "Enter a valid username"), ("someone", "already exists")]
)
def test_a_bad_user_name_stays_in_its_field(someone, signed_in, name, problem):
    form = {"action": "add", "name": name, "role": "operator"}
    response = signed_in().post("/administration/", form)
    assert response.status_code == 400
    assert problem in response.context["new_user"].errors["name"][0]
    assert f'value="{name}"' in response.text
    assert '<option value="operator" selected>' in response.text


@pytest.mark.parametrize("form", [{}, {"role": "operater"}, {"action": "add"}, {"action": "odd"}])
def test_a_mistyped_role_or_action_deactivates_nobody(someone, signed_in, form):
    response = signed_in().post("/administration/", {"name": "someone"} | form)
    assert response.status_code == 400
    someone.refresh_from_db()
    assert someone.is_active and role_of(someone) == Role.OPERATOR
