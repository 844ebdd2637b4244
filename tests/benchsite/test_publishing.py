import struct
import zipfile

import pytest
from playwright.sync_api import expect

from runs.models import Experiment
from runs.studies import STUDIES, load_studies
from tests.browsing import drawn

pytestmark = pytest.mark.slow


@pytest.fixture
def study(live_server, page):
    """The page of the Core i3 study."""
    load_studies()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(live_server.url + Experiment.objects.get(name=STUDIES[0].name).get_absolute_url())
    return page


def copied_by(button):
    handle = button.element_handle()
    handle.click()
    button.page.wait_for_function("(button) => button.textContent === 'Copied'", arg=handle)
    return button.page.evaluate("navigator.clipboard.readText()")


def test_a_copied_table_says_what_it_is_and_the_markdown_has_a_button(study):
    values = study.locator(".card", has=study.locator("table.values"))
    copied = {}
    for name in ("Markdown", "CSV", "Text"):
        copied[name] = copied_by(values.get_by_role("button", name=name)).splitlines()
    assert copied["CSV"][0].startswith('Test,"old kernel, threads=1","old kernel, threads=2"')
    [row] = [line for line in copied["CSV"] if line.startswith("update-inlist,")]
    assert ",2039,2238,2388," in row
    assert copied["Markdown"][3].endswith("-: |")
    for lines in copied.values():
        assert any("Core i3: qps, in queries/s" in line for line in lines)
        assert "published by Mark Callaghan" in lines[-1]

    ratios = copied_by(study.locator("#table").get_by_role("button", name="Text"))
    assert ratios.splitlines()[0].endswith("qps, as a ratio to pti disabled")

    study.get_by_text("Publish", exact=True).click()
    markdown = copied_by(study.get_by_role("button", name="Copy the Markdown"))
    assert "qps −1.7% over 48 cells" in markdown


def test_charts_download_as_sharp_pngs_under_a_title_of_ones_own(study):
    study.locator("figure").first.get_by_role("button", name="PNG").click()
    study.get_by_label("Title").fill("PTI costs little")
    words = study.locator("#picture canvas").get_attribute("aria-label")
    assert words.startswith("PTI costs little update-inlist; qps in queries/s")
    assert "against pti disabled" in words and "NUC5i3ryh" in words and "Callaghan" in words
    with study.expect_download() as png:
        study.keyboard.press("Enter")
    assert png.value.suggested_filename == "PTI-costs-little.png"
    assert struct.unpack(">I", png.value.path().read_bytes()[16:20]) == (2000,)

    study.goto(f"{study.url}?tests=update-*")
    study.get_by_text("Publish", exact=True).click()
    study.get_by_role("button", name="All charts as PNG").click()
    with study.expect_download() as archive:
        study.get_by_role("button", name="A PNG of each").click()
    assert zipfile.ZipFile(archive.value.path()).namelist() == [
        "1-update-inlist.png",
        "2-update-one.png",
        "3-update-index.png",
        "4-update-nonindex.png",
    ]


def test_the_report_opens_offline(study, tmp_path):
    study.get_by_label("Values or ratios").select_option("relative")
    study.wait_for_url("**scale=relative**")
    study.get_by_text("Publish", exact=True).click()
    with study.expect_download() as report:
        study.get_by_role("link", name="Report").click()
    report.value.save_as(tmp_path / "report.html")
    study.context.set_offline(True)
    study.goto((tmp_path / "report.html").as_uri())
    expect(study.locator("main")).to_contain_text("Benjamini-Hochberg")
    study.wait_for_function("Object.keys(Chart.instances).length === 16")
    ratios = drawn(study.locator("figure").first)
    assert ratios["pti disabled", "2"] == pytest.approx(1)
    assert ratios["pti enabled", "2"] == pytest.approx(0.914, abs=1e-3)
    assert study.locator("[src], [href^='/']").count() == 0
