"""Reads a page as a person would: its words, its tables and what its charts are given."""

import html
import json
import re


def words(markup):
    without_scripts = re.sub(r"(?s)<(script|style).*?</\1>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", without_scripts)).split())


def tables(markup, css_class):
    """Each table of a class, as rows of texts."""
    pattern = rf'(?s)<table class="[^"]*\b{css_class}\b[^"]*"[^>]*>(.*?)</table>'
    return [_rows(table) for table in re.findall(pattern, markup)]


def _rows(table):
    rows = re.findall(r"(?s)<tr>(.*?)</tr>", table)
    return [list(map(words, re.findall(r"(?s)<t[hd]\b[^>]*>(.*?)</t[hd]>", row))) for row in rows]


def charts(markup):
    texts = re.findall(r'(?s)data-chart="\w+"><script[^>]*>(.*?)</script>', markup)
    return [json.loads(text, parse_constant=_not_json) for text in texts]


def _not_json(constant):
    raise AssertionError(f"a browser cannot read {constant}")


def link(markup, text):
    """The address of the first link with this text."""
    return html.unescape(
        re.search(rf'<a [^>]*href="([^"]*)"[^>]*>{re.escape(text)}</a>', markup)[1]
    )


def number(text):
    return float(text.split()[0].replace(",", ""))
