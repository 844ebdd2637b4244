"""A mistake is shown on the page where it was made."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from benchsite.access import Role
from runs.models import Profile
from tests.helpers import plan, post
from workers.plans.launch import launch


def coming_from(path):
    return {"Referer": f"http://testserver{path}"}


def cell_of(run):
    return f"/experiments/{run.experiment_id}/cell/?test=t&threads=1"


def test_a_bad_stacks_file_is_refused_on_the_cells_page(signed_in):
    [run] = post("a", 1)
    form = {
        "measurement": run.measurements.get().pk,
        "kind": "cpu",
        "file": SimpleUploadedFile("stacks", b"main;work 0\n"),
    }
    response = signed_in().post("/profiles/upload/", form, headers=coming_from(cell_of(run)))
    assert response.status_code == 400
    assert "cell.html" in [template.name for template in response.templates]
    assert "file has no stacks" in response.text
    assert not Profile.objects.exists()


@pytest.mark.parametrize(
    "origin", ["", "/no/such/page/", "/administration/", "/api/v1/runs/", "/demo/", "/runs/999/"]
)
def test_without_a_page_to_go_back_to_the_actions_own_page_has_the_message(signed_in, box, origin):
    url = launch(plan()).experiment.get_absolute_url()
    headers = coming_from(origin) if origin else {}
    operator = signed_in(Role.OPERATOR)
    response = operator.post(f"{url}repeat/", {"repetitions": "lots"}, headers=headers)
    assert response.status_code == 400
    assert "<h1>trial</h1>" in response.text
    assert "must be a whole number" in response.text


@pytest.mark.slow
def test_a_refused_form_comes_back_open_and_filled_in_at_its_own_address(tab, address):
    first, second = post("a", 1, 2)
    chosen = str(second.measurements.get().pk)
    tab.goto(cell_of(first))
    tab.get_by_text("Upload folded stacks").click()
    tab.get_by_label("Run", exact=True).select_option(chosen)
    tab.get_by_label("Kind").select_option("waits")
    file = {"name": "stacks", "mimeType": "text/plain", "buffer": b"main;work 0\n"}
    tab.get_by_label("Folded stacks").set_input_files(file)
    tab.get_by_role("button", name="Upload").click()

    expect(tab.get_by_role("alert")).to_contain_text("file has no stacks")
    expect(tab.get_by_role("alert")).to_be_in_viewport()
    expect(tab).to_have_url(address + cell_of(first))
    expect(tab.get_by_label("Kind")).to_be_visible()
    expect(tab.get_by_label("Kind")).to_have_value("waits")
    expect(tab.get_by_label("Run", exact=True)).to_have_value(chosen)
    assert tab.reload().status == 200


def test_a_stacks_file_over_the_limit_is_refused_on_the_cells_page(signed_in, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    [run] = post("a", 1)
    form = {"file": SimpleUploadedFile("stacks", b"x" * 2**20)}
    response = signed_in().post("/profiles/upload/", form, headers=coming_from(cell_of(run)))
    assert response.status_code == 413
    assert "cell.html" in [template.name for template in response.templates]
    assert "over the limit of 1 MiB" in response.text
