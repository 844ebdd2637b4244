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
    texts = re.findall(r"(?s)data-chart\b[^>]*>\s*<script[^>]*>(.*?)</script>", markup)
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


def matrix(markup, kind):
    """A matrix's numbers, each as its text and a dict of its labels by their headings."""
    numbers = []
    pattern = rf'(?s)<table class="numbers matrix {kind}">.*?<thead>(.*?)</thead>(.*?)</table>'
    for head, body in re.findall(pattern, markup):
        down = list(map(words, re.findall(r'(?s)<th class="label">(.*?)</th>', head)))
        columns = []
        for span, text in re.findall(r'(?s)<th colspan="(\d+)">(.*?)</th>', head):
            columns += [{"column": words(text)} for _ in range(int(span))]
        for index, threads in enumerate(re.findall(r'data-copied="threads=([^"]*)"', head)):
            columns[index]["Threads"] = threads
        for row in _rows(body):
            if len(row) == 1:
                continue  # the name of a group
            labels = dict(zip(down, row, strict=False))
            for column, text in zip(columns, row[len(down) :], strict=True):
                numbers.append((text, labels | column))
    return numbers


def points(markup):
    """Each point of each chart, with the `chart`, `series` and `tick` that it stands in."""
    drawn = []
    for chart in charts(markup):
        ticks = {tick["at"]: tick["label"] for tick in chart["x"].get("ticks", [])}
        for series in chart.get("series", []):
            for point in series["points"]:
                place = {"chart": chart, "series": series["name"], "tick": ticks.get(point["x"])}
                drawn.append(point | place)
    return drawn


def heights(markup):
    """The rounded values of each chart, by its whole heading."""
    drawn = {}
    for point in points(markup):
        chart = point["chart"]
        heading = ", ".join(filter(None, [chart["title"], chart.get("detail")]))
        drawn.setdefault(heading, []).append(round(point["y"]))
    return drawn
