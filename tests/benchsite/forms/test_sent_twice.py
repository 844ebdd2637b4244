"""A second click, or a reload, stores nothing more."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from playwright.sync_api import expect

from benchsite.models import Token
from runs.models import Profile, Run
from tests.helpers import plan, post
from workers.plans.launch import launch


def drawn_form(client, **fields):
    """The fields as a browser would send them from a page that was just loaded."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get("/account/").text)
    return {"csrfmiddlewaretoken": token[1], **fields}


def test_a_form_sent_twice_acts_once_and_a_fresh_one_acts_again(signed_in, box):
    client = signed_in()
    url = launch(plan()).experiment.get_absolute_url()
    form = drawn_form(client, repetitions=1)
    client.post(f"{url}repeat/", form)
    second = client.post(f"{url}repeat/", form, follow=True)
    assert Run.objects.count() == 2
    assert second.redirect_chain == [(url, 302)]
    assert "already been sent" in second.text

    client.post(f"{url}repeat/", drawn_form(client, repetitions=1))
    assert Run.objects.count() == 3


def test_a_script_that_sends_the_cookie_as_its_token_acts_each_time(signed_in, box):
    client = signed_in()
    url = launch(plan()).experiment.get_absolute_url()
    client.get("/account/")
    form = {"csrfmiddlewaretoken": client.cookies["benchsite_csrf"].value, "repetitions": 1}
    client.post(f"{url}repeat/", form)
    client.post(f"{url}repeat/", form)
    assert Run.objects.count() == 3


def test_a_refused_form_is_refused_again_and_another_file_is_another_form(signed_in):
    client = signed_in()
    [run] = post("a", 1)
    form = drawn_form(client, measurement=run.measurements.get().pk, kind="cpu")
    statuses = []
    for stacks in (b"a;b 0", b"a;b 0", b"a;b 1", b"a;b 1", b"a;b 2"):
        file = SimpleUploadedFile("stacks", stacks)
        statuses.append(client.post("/profiles/upload/", form | {"file": file}).status_code)
    assert statuses == [400, 400, 302, 302, 302]
    assert Profile.objects.count() == 2


def test_clicks_that_arrive_together_act_once(transactional_db, signed_in, box):
    client = signed_in()
    url = launch(plan()).experiment.get_absolute_url()
    form = drawn_form(client, repetitions=1)

    def click(_):
        same_browser = Client()
        same_browser.cookies.update(client.cookies)
        with closing(connection):
            return same_browser.post(f"{url}repeat/", form)["Location"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(click, range(4))) == [url] * 4
    assert Run.objects.count() == 2


def test_a_reload_makes_no_second_token(signed_in):
    client = signed_in()
    form = drawn_form(client, action="token")
    client.post("/account/", form)
    client.post("/account/", form)
    assert Token.objects.count() == 1


@pytest.mark.parametrize("action", ["add", "link"])
def test_a_reload_leaves_a_sign_in_link_alive(signed_in, action):
    client = signed_in()
    name = "new" if action == "add" else "administrator"
    form = drawn_form(client, action=action, name=name, role="viewer")
    link = client.post("/administration/", form).context["link"]
    assert client.post("/administration/", form, follow=True).status_code == 200
    assert Client().get(link).status_code == 302


@pytest.mark.slow
def test_a_double_click_shows_its_one_token_and_a_reload_adds_none(tab):
    tab.goto("/account/")
    tab.get_by_role("button", name="Make a token").dblclick()
    assert Token.owner(tab.locator(".copyable pre").inner_text())
    tab.reload()
    expect(tab.get_by_role("button", name="Revoke")).to_have_count(1)
