"""Hands a notice to a webhook or to a mail server."""

import base64
import html
import json
import smtplib
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import unquote_to_bytes, urlsplit

from django.conf import settings
from django.core.mail import get_connection, send_mail
from django.utils.encoding import iri_to_uri

from workers import keys
from workers.errors import HostError

Notice = dict[str, str]
WEBHOOK_SECONDS = 10


class Undelivered(Exception):
    """Says why. It never holds the webhook's address, which is often its secret."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow with a GET, which drops the notice and looks like success."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def by_webhook(notice: Notice, sealed_address: str) -> None:
    try:
        request = _webhook_request(notice, keys.decrypt(sealed_address))
        urllib.request.build_opener(_NoRedirects).open(request, timeout=WEBHOOK_SECONDS).close()
    except HTTPError as error:
        raise Undelivered(f"it answered {error.code}") from None
    except URLError as error:
        raise Undelivered(f"it could not be reached ({error.reason})") from None
    except (OSError, HostError) as error:
        raise Undelivered(str(error)) from None
    except (HTTPException, ValueError):  # their words may quote the address
        raise Undelivered("its address is not usable, or it did not answer in HTTP") from None


def _webhook_request(notice: Notice, address: str) -> urllib.request.Request:
    # Chat services read <...> in `text` as mentions and links. Our own link must keep its &.
    url = notice["url"]
    text = html.escape(notice["text"], quote=False).replace(html.escape(url, quote=False), url)
    body = json.dumps(notice | {"text": text}).encode()
    headers = {"Content-Type": "application/json"}
    parts = urlsplit(iri_to_uri(address))
    credentials, _, server = parts.netloc.rpartition("@")
    if credentials:  # urllib would take them for a part of the server's name
        pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    return urllib.request.Request(parts._replace(netloc=server).geturl(), body, headers)


def by_email(notice: Notice, addresses: str) -> None:
    """A message for each address, since Django is silent when only some of several are refused."""
    if not settings.EMAIL_HOST:
        raise Undelivered("BENCHSITE_SMTP_URL is not set")
    subject = " ".join(notice["title"].split())
    refused = []
    try:
        with get_connection() as server:
            for address in addresses.split(", "):
                try:
                    send_mail(subject, notice["text"], None, [address], connection=server)
                except smtplib.SMTPRecipientsRefused:
                    refused.append(address)
    except (OSError, ValueError) as error:
        raise Undelivered(f"the mail server could not be used ({error})") from None
    if refused:
        raise Undelivered(f"the mail server refused {', '.join(refused)}")
