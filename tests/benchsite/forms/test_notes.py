"""A tab that was opened earlier neither undoes nor overwrites what was saved since."""

import html
import re

import pytest
from playwright.sync_api import expect

from runs.annotating import annotate
from tests.helpers import post

pytestmark = pytest.mark.django_db


def opened(client, target, **typed):
    """Loads the page now, and returns what saves its form later."""
    url = target.get_absolute_url()
    hidden = re.findall(r'name="(initial-\w+)" value="([^"]*)"', client.get(url).text)
    form = {"notes": target.notes}
    if hasattr(target, "excluded"):
        form["excluded"] = target.excluded
    for name, value in hidden:
        form[name] = re.sub(r"\r?\n", "\r\n", html.unescape(value))  # as a browser sends it
    return lambda: client.post(f"{url}annotate/", form | typed)


@pytest.fixture(params=["run", "experiment"])
def target(request):
    [run] = post("a", 1)
    return run if request.param == "run" else run.experiment


def test_a_note_from_an_older_tab_leaves_an_exclusion(signed_in):
    [run] = post("a", 1)
    save = opened(signed_in(), run, notes="a note")
    annotate(run, {"excluded": "noisy"})
    assert save().status_code == 302
    run.refresh_from_db()
    assert (run.notes, run.excluded) == ("a note", "noisy")


def test_an_exclusion_from_an_older_tab_leaves_the_notes(signed_in):
    [run] = post("a", 1)
    save = opened(signed_in(), run, excluded="noisy")
    annotate(run, {"notes": "a note"})
    save()
    run.refresh_from_db()
    assert (run.notes, run.excluded) == ("a note", "noisy")


def test_notes_that_changed_meanwhile_are_not_overwritten(signed_in, target):
    save = opened(signed_in(), target, notes="from the old tab")
    annotate(target, {"notes": "from the new tab"})
    response = save()
    target.refresh_from_db()
    assert (response.status_code, target.notes) == (400, "from the new tab")
    assert "from the old tab" in response.text


def test_line_ends_are_no_change(signed_in, target):
    annotate(target, {"notes": '\n"one"\ntwo\r\nthree '})
    opened(signed_in(), target, notes="one\r\ntwo")()
    target.refresh_from_db()
    assert target.notes == "one\ntwo"


def test_a_script_sets_only_the_fields_that_it_sends(signed_in):
    [run] = post("a", 1)
    annotate(run, {"notes": "a note", "excluded": "noisy"})
    signed_in().post(f"/runs/{run.pk}/annotate/", {"excluded": ""})
    run.refresh_from_db()
    assert (run.notes, run.excluded) == ("a note", "")


@pytest.mark.slow
def test_saving_again_after_the_warning_replaces_the_notes_alone(tab):
    [run] = post("a", 1)
    tab.goto(run.get_absolute_url())
    annotate(run, {"notes": "from the new tab", "excluded": "noisy"})
    tab.get_by_label("Notes").fill("from the old tab")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("alert")).to_contain_text("from the new tab")
    expect(tab.get_by_label("Notes")).to_have_value("from the old tab")

    tab.get_by_role("button", name="Save").click()
    expect(tab.locator(".lead")).to_have_text("from the old tab")
    expect(tab.locator("main")).to_contain_text("Excluded from comparisons: noisy")
    tab.get_by_role("button", name="Bring it back").click()
    expect(tab.locator("main")).not_to_contain_text("Excluded from comparisons")
