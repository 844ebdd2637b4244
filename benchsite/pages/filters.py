"""Filters that every template has."""

from html import escape

from django import template
from django.utils.safestring import mark_safe

from benchsite.pages.entries import Entry
from runs.analysis import wording

register = template.Library()

for _filter in (wording.number, wording.ratio, wording.change, wording.interval):
    register.filter(_filter)
for _other in (wording.count, wording.duration, wording.more_runs):
    register.filter(_other)


@register.filter
def cells(entries: list[Entry | None]) -> str:
    """A row's numbers. As a template, this took most of a large page's time."""
    return mark_safe("".join(map(_cell, entries)))


def _cell(entry: Entry | None) -> str:
    if not entry:
        return '<td class="none">–</td>'
    text = (
        f'<a href="{escape(entry.url)}">{escape(entry.text)}</a>'
        if entry.url
        else escape(entry.text)
    )
    note = f" <small>{escape(entry.note)}</small>" if entry.note else ""
    return f'<td class="{escape(entry.style)}" title="{escape(entry.tip)}">{text}{note}</td>'


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
