"""Looking through a list by keyboard neither stores nor reloads."""

import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from benchsite.access import Role, role_of, user_named
from runs.models import Experiment
from tests.helpers import post

pytestmark = pytest.mark.slow


def count_submissions(tab):
    """Noted as the event is sent, so that none is missed by looking too soon."""
    tab.evaluate("""() => {
        window.submitted = 0;
        document.addEventListener("submit", () => (window.submitted += 1));
    }""")
    return lambda: tab.evaluate("window.submitted")


@pytest.fixture
def comparison(tab):
    for variant in "abc":
        [run, _] = post(variant, 1, 2)
    tab.goto(run.experiment.get_absolute_url())
    return tab


def test_a_role_is_stored_by_its_button_alone(tab):
    user_named("someone", Role.OPERATOR)
    tab.goto("/administration/")
    submissions = count_submissions(tab)
    role = tab.get_by_label("Role of someone", exact=True)
    role.press("ArrowDown")
    role.press("Enter")
    role.select_option("viewer")
    assert submissions() == 0
    tab.get_by_role("button", name="Set the role of someone").click()
    expect(tab.get_by_role("status")).to_contain_text("someone is now viewer")
    assert role_of(User.objects.get(username="someone")) == Role.VIEWER


def test_keys_look_through_baselines_and_enter_applies_one_and_keeps_the_focus(comparison):
    submissions = count_submissions(comparison)
    baseline = comparison.get_by_label("Baseline")
    for key in ("ArrowDown", "Home", "c"):
        baseline.press(key)
    assert submissions() == 0
    baseline.press("Enter")
    expect(comparison).to_have_url(re.compile("baseline=c"))
    expect(baseline).to_be_focused()


def test_a_choice_by_keyboard_is_offered_a_button(comparison):
    comparison.get_by_label("Baseline").press("ArrowDown")
    comparison.get_by_role("button", name="Apply").click()
    expect(comparison).to_have_url(re.compile("baseline=b"))


def test_a_choice_with_the_mouse_applies_at_once(comparison):
    comparison.get_by_label("Baseline").press("ArrowDown")
    comparison.get_by_label("Baseline").select_option("c")
    expect(comparison).to_have_url(re.compile("baseline=c"))


def test_an_arrow_key_in_a_number_does_not_reload(comparison):
    comparison.get_by_text("Filter and label").click()
    submissions = count_submissions(comparison)
    comparison.locator("[name=threshold]").press("ArrowUp")
    assert submissions() == 0


def test_an_arrow_key_on_the_workload_does_not_reset_the_launch_form(tab):
    tab.goto("/launch/")
    submissions = count_submissions(tab)
    workload = tab.locator("[name='workload.name']")
    workload.press("p")
    assert submissions() == 0
    workload.press("Enter")
    expect(tab.locator("[name='workload.scale']")).to_be_visible()


def test_enter_on_a_kind_of_profile_queues_nothing(tab):
    [run] = post("a", 1)
    Experiment.objects.update(workload="sysbench-oltp")
    tab.goto(f"/experiments/{run.experiment_id}/cell/?test=t&threads=1")
    submissions = count_submissions(tab)
    tab.get_by_role("checkbox", name="heap").press("Enter")
    assert submissions() == 0
