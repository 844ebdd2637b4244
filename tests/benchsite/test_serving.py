"""Clients that stall do not keep `serve` from answering others."""

import socket
import urllib.request
from contextlib import ExitStack

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import encode_multipart

from tests.servers import Site

pytestmark = pytest.mark.slow

STALLED = 20  # more than are answered at once


def open_request(site, sockets, head):
    client = sockets.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", site.port))
    client.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
    return client


def test_downloads_that_nobody_reads_hold_up_nobody():
    with Site("--no-worker", BENCHSITE_CLIENT_SECONDS="600") as site, ExitStack() as sockets:
        cells = [{"test": f"{n:200}".replace(" ", "t"), "metrics": {"qps": n}} for n in range(8000)]
        names = dict.fromkeys(["experiment", "variant", "host"], "x" * 200)
        experiment = site.api("runs/", names | {"measurements": cells})["experiment"]
        export = f"/api/v1/experiments/{experiment}/export.csv"
        for _ in range(STALLED):
            assert open_request(site, sockets, f"GET {export} HTTP/1.1").recv(12) == b"HTTP/1.1 200"

        with urllib.request.urlopen(site.url + export, timeout=60) as download:
            assert download.read().count(b"\n") == 8001


def test_uploads_that_never_end_are_given_up():
    with Site("--no-worker", BENCHSITE_CLIENT_SECONDS="1") as site, ExitStack() as sockets:
        site.api("runs/")
        head = f"POST /api/v1/runs/ HTTP/1.1\r\nAuthorization: Token {site.token}\r\n"
        head += "Content-Type: application/json\r\nContent-Length: 1000"
        uploads = [open_request(site, sockets, head) for _ in range(STALLED)]
        assert site.api("imports/")["results"]  # the studies
        assert {upload.recv(12) for upload in uploads} == {b"HTTP/1.1 400"}


def test_an_upload_that_is_cut_short_stores_nothing():
    files = [SimpleUploadedFile(f"{test}.csv", f"test,a,b\n{test},1,2\n".encode()) for test in "tu"]
    body = encode_multipart("edge", {"experiment": "cut", "files": files})
    with Site("--no-worker") as site, ExitStack() as sockets:
        site.api("runs/")
        head = f"POST /api/v1/imports/ HTTP/1.1\r\nAuthorization: Token {site.token}\r\n"
        head += f"Content-Type: multipart/form-data; boundary=edge\r\nContent-Length: {len(body)}"
        upload = open_request(site, sockets, head)
        upload.sendall(body[: body.index(b"u,1,2")])
        upload.shutdown(socket.SHUT_WR)
        assert upload.recv(12) == b"HTTP/1.1 400"
        assert site.api("experiments/?name=cut")["results"] == []
