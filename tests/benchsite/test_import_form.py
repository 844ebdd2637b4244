"""The Import page stores only when its button is pressed, and keeps what was typed."""

import pytest
from playwright.sync_api import expect

from runs.models import Measurement
from tests.servers import Site

TABLE = "test,threads,old,new\npq,8,1000,970\n"
PATIENCE = 30_000


@pytest.fixture(scope="module")
def server():
    with Site("--no-worker") as site:
        yield site


@pytest.fixture
def form(server, page, request):
    """A tab with a previewed table. Its own, since `page` fails on any error in the console."""
    tab = page.context.browser.new_page()
    link = server.manage("sign_in_link", "admin").stdout
    tab.goto(server.url + link[link.index("/sign-in/") :].split()[0])
    tab.goto(f"{server.url}/import/?experiment={request.node.name}")
    tab.get_by_label("Pasted text").fill(TABLE)
    tab.get_by_label("Pasted text").blur()
    expect(tab.locator("#preview")).to_contain_text("2 measurements", timeout=PATIENCE)
    return tab


@pytest.mark.slow
def test_only_the_button_stores(form, server, request):
    def imports():
        named = server.api(f"experiments/?name={request.node.name}")["results"]
        return named and server.api(f"imports/?experiment={named[0]['id']}")["results"]

    test_in_preview = form.get_by_label("test of pasted text")
    form.get_by_label("Test", exact=True).fill("typed")
    form.keyboard.press("Enter")
    expect(test_in_preview).to_have_attribute("placeholder", "typed", timeout=PATIENCE)
    form.get_by_label("Test", exact=True).fill("tabbed")
    form.get_by_role("button", name="Import").focus()
    expect(test_in_preview).to_have_attribute("placeholder", "tabbed", timeout=PATIENCE)
    assert not imports()

    form.get_by_role("button", name="Import").dblclick()
    expect(form.locator("main")).to_contain_text("Imported 2 measurements", timeout=PATIENCE)
    form.reload()
    assert len(imports()) == 1


@pytest.mark.slow
def test_a_failed_request_says_why_and_keeps_the_preview(form):
    edit = form.get_by_label("test of pasted text")
    form.context.set_offline(True)
    edit.fill("mine")
    edit.blur()
    expect(form.get_by_role("alert")).to_contain_text("The network is down")
    expect(edit).to_have_value("mine")

    form.context.set_offline(False)
    form.context.clear_cookies(name="benchsite_session")
    form.get_by_role("button", name="Try again").click()
    expect(form.get_by_role("alert").get_by_role("link")).to_have_attribute("target", "_blank")
    expect(edit).to_have_value("mine")
    expect(form.locator("#preview")).to_contain_text("2 measurements")


@pytest.mark.slow
def test_a_preview_that_arrives_keeps_what_was_typed_meanwhile(form):
    held = []
    form.route("**/import/", lambda route: held.append(route), times=1)
    with form.expect_request("**/import/"):
        form.get_by_label("test of pasted text").fill("first")
        form.keyboard.press("Tab")
    form.keyboard.type("8")
    held[0].continue_()
    expect(form.get_by_label("test of pasted text")).to_have_attribute("placeholder", "first")
    expect(form.get_by_label("threads of pasted text")).to_have_value("8")


def test_a_mistake_in_a_files_row_stays_there_to_be_mended(signed_in):
    typed = {"text": TABLE, "experiment": "e", "action": "store"}
    typed |= {"threads:pasted text": "eight", "test:pasted text": "mine"}
    preview = signed_in().post("/import/", typed).text
    assert "pasted text: threads" in preview
    assert 'value="eight"' in preview and 'value="mine"' in preview
    assert not Measurement.objects.exists()


def test_what_was_left_out_is_told_after_storing(signed_in):
    client = signed_in()
    client.post("/import/", {"text": TABLE, "experiment": "e", "action": "store"})
    grown = {"text": TABLE + "upd,8,5,6\n", "experiment": "e", "action": "store"}
    page = client.get(client.post("/import/", grown)["HX-Redirect"]).text
    assert "Imported 2 measurements. Left out 2 measurements already stored." in page
    assert "nothing new" in client.post("/import/", grown).text
