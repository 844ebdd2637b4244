"""A form outlives the sign-in, or the network, that it was opened with."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from benchsite.access import Role
from runs.models import Experiment
from tests.helpers import post

HTMX = {"HX-Request": "true"}
FROM_LAUNCH = {"Referer": "http://testserver/launch/"}
FORM = "application/x-www-form-urlencoded"
TABLE = "variant,test,threads,qps\na,t,1,100\n"


@pytest.mark.parametrize("path", ["/launch/preview/", "/import/"])
def test_htmx_is_told_in_a_fragment_that_the_sign_in_has_ended(client, db, path):
    response = client.post(path, headers=HTMX)
    assert response.status_code == 401
    assert "sign-in has ended" in response.text
    assert 'href="/sign-in/" target="_blank"' in response.text
    assert "<html" not in response.text


def test_htmx_is_told_other_errors_in_a_fragment(signed_in):
    response = signed_in(Role.VIEWER).post("/import/", headers=HTMX)
    assert response.status_code == 403
    assert "operator role" in response.text
    assert "<html" not in response.text


def test_a_form_sent_while_signed_out_is_held_to_send_again(client, db):
    response = client.post("/launch/", "experiment=mine", FORM, headers=FROM_LAUNCH)
    assert response.status_code == 401
    assert 'name="experiment" value="mine"' in response.text


@pytest.mark.parametrize(
    ("body", "headers", "then"),
    [
        ("experiment=mine", {}, "/"),
        ("experiment=mine", {"Referer": "http://elsewhere.invalid/launch/"}, "/"),
        ("passphrase=secret", FROM_LAUNCH, "/launch/"),
    ],
)
def test_neither_a_secret_nor_another_sites_form_is_held(client, db, body, headers, then):
    response = client.post("/launch/", body, FORM, headers=headers)
    assert response["Location"] == f"/sign-in/?next={then}"


@pytest.mark.slow
def test_the_import_form_works_again_after_signing_in(tab, sign_in):
    tab.goto("/import/")
    tab.get_by_label("Experiment", exact=True).fill("mine")
    Session.objects.all().delete()
    tab.get_by_label("Pasted text").fill(TABLE)
    tab.get_by_label("Pasted text").blur()
    expect(tab.locator("#trouble")).to_contain_text("sign-in has ended")
    expect(tab.locator("header")).to_have_count(1)

    sign_in(tab.context)
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator("#trouble")).to_be_hidden()
    tab.get_by_role("button", name="Import", exact=True).click()
    expect(tab.locator("h1")).to_have_text("mine")


@pytest.mark.slow
def test_notes_saved_while_signed_out_are_stored_after_signing_in(tab, sign_in):
    [run] = post("a", 1)
    tab.goto(run.experiment.get_absolute_url())
    tab.get_by_text("Edit the notes").click()
    tab.get_by_label("Notes").fill("two\nlines")
    tab.context.clear_cookies()
    tab.get_by_role("button", name="Save").click()
    expect(tab.locator("main")).to_contain_text("sign-in has ended")

    sign_in(tab.context)
    tab.get_by_role("button", name="Send it again").click()
    expect(tab.locator("h1")).to_have_text("trial")
    assert Experiment.objects.get().notes.splitlines() == ["two", "lines"]


@pytest.mark.slow
def test_a_dropped_network_is_named_until_it_is_back(tab):
    tab.goto("/launch/")
    expect(tab.locator("#preview")).not_to_be_empty()
    tab.context.set_offline(True)
    tab.locator("[name=experiment]").fill("mine")
    expect(tab.locator("#trouble")).to_contain_text("network")
    tab.context.set_offline(False)
    tab.locator("[name=experiment]").fill("mine again")
    expect(tab.locator("#trouble")).to_be_hidden()
