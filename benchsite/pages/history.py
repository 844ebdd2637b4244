"""Tests as a track across every experiment that measured them."""

from functools import partial
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from benchsite.access import Role, needs
from benchsite.pages.controls import choices
from benchsite.pages.track_layout import TrackLayout
from benchsite.pages.tracks import drawing_of
from runs.errors import BadInput
from runs.models import Run
from runs.reporting import measured
from runs.reporting.history import History, HistoryQuestion
from runs.results import Cell
from runs.tracks.across import track_across
from runs.tracks.drawing import TrackDrawing
from runs.tracks.following import sides_of
from runs.tracks.track import Finding, Track

ALL_TESTS = "*"
MOST_PICKS = 50


@needs(Role.READER)
def across(request: HttpRequest) -> HttpResponse:
    test = request.GET.get("test")
    if not test:
        return redirect("kernels")
    asked = HistoryQuestion.model_construct(test=test)
    problems: list[str] = []
    context: dict[str, Any] = {"subject": test, "problems": problems}
    try:
        asked = HistoryQuestion.of(request.GET.lists())
        track, histories = track_across(asked)
    except BadInput as error:
        problems.append(f"There is nothing to show: {error}.")
        # A host and a thread count can each be on offer, and still never have met.
        only_a_choice = "test" in error.fields and test in measured.tests(asked.along)
        status = HTTPStatus.OK if only_a_choice else HTTPStatus.BAD_REQUEST
        return render(request, "history.html", context | _choices(asked), status=status)

    drawing = drawing_of(track, request.GET, problems)
    layout = TrackLayout(drawing, partial(_sides_url, track), partial(_window_url, asked, drawing))
    context |= _choices(asked, track, histories)
    context |= {
        "track": track,
        "layout": layout,
        "zoom_url": layout.window_url(drawing.window),
        "api_url": f"{reverse('api-history-shifts')}?{_query(asked)}",
    }
    if [history.test for history in histories] == [test]:
        context |= _of_one_test(histories[0], layout)
        context["api_url"] = f"{reverse('api-history')}?{_query(asked)}"
    elif test == ALL_TESTS:
        context["subject"] = "All tests"
    return render(request, "history.html", context)


def _of_one_test(history: History, layout: TrackLayout) -> dict[str, Any]:
    """The heading, and the rows of the table that gives each point with its interval."""
    shown = {layout.track.names[point] for point in layout.window}
    colours = layout.drawing.colours
    rows = [(point, colours[point.line]) for point in history.points if point.kernel in shown]
    return {"subject": Cell(history.test, history.threads), "history": history, "rows": rows}


def _choices(
    asked: HistoryQuestion, track: Track | None = None, histories: list[History] | None = None
) -> dict[str, Any]:
    """What each of the page's menus offers."""
    thread_counts: set[int] = set()
    hosts: set[str] = set()
    for history in histories or ():
        thread_counts.update(history.thread_counts)
        hosts.update(history.hosts)
    if not histories:
        thread_counts.update(measured.thread_counts(asked.test, asked.along))
        hosts.update(measured.hosts(asked.test, asked.along))
    threads = asked.threads
    if histories and len(histories) == 1:
        threads = histories[0].threads
    return {
        "tests": choices(measured.tests(asked.along), _unless(asked.test, ALL_TESTS)),
        "thread_counts": choices(list(map(str, sorted(thread_counts))), _unless(threads, None)),
        "hosts": choices(sorted(hosts), _unless(asked.host, "")),
        "metrics": choices(track.metrics, [track.metric.name]) if track else [],
        "alongs": choices(track.alongs if track else ["kernel"], [asked.along]),
        "owners": choices(["host", "experiment"], [asked.lines]),
    }


def _unless(chosen: object, default: object) -> list[str]:
    """The choice, unless it is the one that heads its menu anyway."""
    if chosen == default:
        return []
    return [str(chosen)]


def _query(asked: HistoryQuestion, **more: str) -> str:
    return urlencode(asked.model_dump(exclude_defaults=True) | more)


def _window_url(asked: HistoryQuestion, drawing: TrackDrawing, shown: range) -> str:
    return f"{reverse('history')}?{_query(asked, **drawing.parameters_for(shown))}"


def _sides_url(track: Track, finding: Finding) -> str:
    """The comparison of the variants on either side of a shift, whatever their experiments."""
    run_ids = [run.id for pair in sides_of(track, finding) for run in pair]
    variants = Run.objects.filter(pk__in=run_ids).values_list("variant", flat=True)
    parameters: dict[str, Any] = {
        "pick": sorted(set(variants))[:MOST_PICKS],
        "along": track.along,
        "where": [f"{track.along}={point}" for point in (finding.before, finding.after)],
        "baseline": finding.before,
        "metric": track.metric.name,
    }
    return f"{reverse('picked')}?{urlencode(parameters, doseq=True)}"
