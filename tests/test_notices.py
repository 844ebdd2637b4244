import base64
import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
from django.core.management import CommandError

from runs.models import Host, Site
from runs.studies import STUDIES
from tests import servers
from tests.helpers import manage, plan
from tests.servers import until
from workers import notices


@contextmanager
def serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.got = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1], server.got
        finally:
            server.shutdown()


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


class GuardedHook(BaseHTTPRequestHandler):
    """Answers with the status that its path ends in."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.got.append(self.headers["Authorization"])
        self.send_response(int(self.path[-3:]))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 here\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"rcpt to:<gone@"):
                self.wfile.write(b"550 no such user\r\n")
                continue
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                self.server.got.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"250 fine\r\n")


@pytest.mark.slow
def test_the_end_of_an_experiment_is_told_with_its_headline_and_a_link(tools):
    with (
        serving(Hook) as (hook, posts),
        serving(Smtp) as (smtp, mails),
        servers.Site(BENCHSITE_SMTP_URL=f"smtp://127.0.0.1:{smtp}") as site,
    ):
        configure = f"configure('a@example.org', 'http://127.0.0.1:{hook}/')"
        site.manage("shell", "-c", f"from workers.notices import configure; {configure}")
        site.api(
            "experiments/", plan(hosts=["This machine"], variants=[{"name": "a"}, {"name": "b"}])
        )
        [mail] = until(lambda: mails)
        [post] = posts
    assert post["url"] == f"{site.url}/experiments/{len(STUDIES) + 1}/"
    assert "b measured qps" in post["text"]
    assert "Subject: trial has ended" in mail and post["url"] in mail


def test_a_hosts_trouble_is_told_once(box, signed_in):
    form = {"action": "notices", "emails": "a@example.org", "webhook": "https://example.org/s3cret"}
    assert (
        "s3cret"
        not in signed_in().post("/administration/", form, follow=True).text + Site.get().webhook
    )
    for changed, told in ((True, 1), (True, 0), (False, 0), (True, 1)):
        Host.objects.update(key_changed=changed)
        assert [notice["kind"] for notice in notices.due()] == ["host"] * told


NOTICE = {"kind": "host", "title": "box is down", "url": "", "text": "box is down"}


@pytest.fixture
def mails(settings):
    with serving(Smtp) as (port, received):
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST = "127.0.0.1"
        settings.EMAIL_PORT = port
        yield received


def test_a_webhooks_text_is_escaped_but_for_its_link(db):
    url = "http://site/shift/?along=kernel&after=6.1"
    with serving(Hook) as (port, posts):
        notices.configure("", f"http://127.0.0.1:{port}/")
        notices.send(NOTICE | {"url": url, "text": f"<!here> & all\n{url}"})
    assert posts[0]["text"] == f"&lt;!here&gt; &amp; all\n{url}"


def test_a_webhooks_user_and_password_are_sent_as_basic_authentication(db):
    with serving(GuardedHook) as (port, authorizations):
        notices.configure("", f"http://me:p%40ss@127.0.0.1:{port}/é/204")
        notices.send(NOTICE)
    assert authorizations == ["Basic " + base64.b64encode(b"me:p@ss").decode()]


@pytest.mark.parametrize("status", [302, 401, 500])
def test_a_notice_that_failed_is_shown_without_the_webhooks_address(signed_in, status):
    with serving(GuardedHook) as (port, _):
        notices.configure("", f"http://me:s3cret@127.0.0.1:{port}/s3cret/{status}")
        notices.send(NOTICE)
    for shown in (signed_in().get("/administration/").text, manage("notices")):
        assert f"it answered {status}" in shown
        assert "s3cret" not in shown


def test_the_test_button_saves_sends_and_shows_the_result(signed_in, mails):
    client = signed_in()
    with serving(Hook) as (port, posts):
        form = {"emails": "a@example.org", "webhook": f"http://127.0.0.1:{port}/"}
        page = client.post("/administration/", form | {"action": "test-notices"}, follow=True).text
    assert [post["kind"] for post in posts] == ["test"]
    assert len(mails) == 1
    assert page.count("was delivered") == 2

    page = client.post("/administration/", form | {"action": "notices"}, follow=True).text
    assert page.count("was delivered") == 1  # a new webhook has not been tried


def test_one_refused_address_is_named_and_the_others_get_their_mail(db, mails):
    with pytest.raises(CommandError, match=r"refused gone@example\.org"):
        manage("notices", "--emails", "gone@example.org, a@example.org", "--test")
    assert len(mails) == 1
    assert "was delivered" in manage("notices", "--emails", "a@example.org", "--test")


def test_addresses_without_a_mail_server_are_warned_of_at_once(signed_in):
    form = {"action": "notices", "emails": "a@example.org"}
    page = signed_in().post("/administration/", form, follow=True).text
    assert "BENCHSITE_SMTP_URL is not set" in page
    with pytest.raises(CommandError, match="BENCHSITE_SMTP_URL is not set"):
        manage("notices", "--test")


def test_a_test_with_nowhere_to_go_says_so(db):
    with pytest.raises(CommandError, match="no email address and no webhook"):
        manage("notices", "--test")


def test_bad_addresses_stay_in_their_fields_and_nothing_is_saved(signed_in):
    form = {"action": "notices", "emails": "a@example.org, nobody", "webhook": "ftp://odd"}
    response = signed_in().post("/administration/", form)
    errors = response.context["notices_form"].errors
    assert (response.status_code, set(errors)) == (400, {"emails", "webhook"})
    assert "'nobody'" in errors["emails"][0]
    assert 'value="a@example.org, nobody"' in response.text
    assert Site.get().emails == ""
