import pytest

from benchsite.access import Role, user_named
from benchsite.models import SignInLink


@pytest.fixture
def address(live_server):
    return live_server.url.replace("localhost", "127.0.0.1")


@pytest.fixture
def sign_in(address):
    """Signs the browser in as the administrator, in a tab of its own."""

    def by_link(context):
        secret = SignInLink.issue(user_named("admin", Role.ADMINISTRATOR))
        with context.new_page() as other_tab:
            other_tab.goto(f"{address}/sign-in/{secret}/")

    return by_link


@pytest.fixture
def tab(address, sign_in, page):
    """A signed-in tab, in which a request may fail but a script may not."""
    errors = []
    context = page.context.browser.new_context(base_url=address)
    context.set_default_timeout(15_000)
    sign_in(context)
    signed_in_tab = context.new_page()
    signed_in_tab.on("pageerror", lambda error: errors.append(str(error)))
    yield signed_in_tab
    context.close()
    assert errors == []
