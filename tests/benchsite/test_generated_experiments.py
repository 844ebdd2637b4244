"""On any experiment and any question, all renderings agree with each other and with arithmetic."""

import csv
import itertools
import json
import math
import random
from collections import defaultdict
from statistics import fmean
from urllib.parse import parse_qs

import pytest

from runs.analysis import wording
from runs.models import Experiment, Kernel
from runs.reporting.comparing import report
from runs.reporting.drawing import Scene
from runs.reporting.question import Question
from tests import generating, reading
from tests.helpers import manage

pytestmark = pytest.mark.django_db
SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 40))]
BY_THREADS = {"x": "threads", "colour": "variant"}


class Case:
    def __init__(self, seed, client):
        self.seed = seed
        self.client = client
        self.runs = generating.generate(seed)
        self.asked = generating.question(seed, self.runs)
        self.experiment = Experiment.objects.get(name="trial")
        self.url = self.experiment.get_absolute_url()
        self.answer = self.get(f"/api/v1{self.url}compare/").json()
        self.cells = {(c["variant"], c["test"], c["threads"]): c for c in self.answer["cells"]}
        self.against = {s["variant"]: s["baseline"] for s in self.answer["summary"]}
        self.labels = Scene(report(self.experiment, Question.of(self.asked))).labels
        self.variant_called = {label: variant for variant, label in self.labels.items()}

    def get(self, path, **more):
        response = self.client.get(path, self.asked | more)
        assert response.status_code == 200, path
        return response

    def printed(self, kind):
        flags = [f"--along={self.asked['along']}", f"--format={kind}"]
        flags += [f"--{key}={value}" for key in ("where", "pick") for value in self.asked[key]]
        return manage("compare", "trial", *flags)

    def runs_by_name(self):
        """The product says only which runs go by which name, and that is checked too."""
        named = report(self.experiment, Question.of(self.asked)).runs
        names = {run.id: run.variant for run in named}
        chosen = generating.chosen(self.runs, self.asked)
        assert names.keys() == {run.id for run in chosen}
        by_name = defaultdict(list)
        for run in chosen:
            by_name[names[run.id]].append(run)
        for runs in by_name.values():
            assert len({(run.experiment, run.variant) for run in runs}) == 1
        return by_name


@pytest.mark.parametrize("seed", SEEDS)
def test_every_rendering_gives_the_same_right_answer(seed, client):
    case = Case(seed, client)
    check_the_arithmetic(case)
    for path in (case.url, f"{case.url}report.html"):
        page = case.get(path, **BY_THREADS).text
        check_the_words(case, reading.words(page))
        check_the_charts(case, page)
        check_the_matrices(case, page)
    check_the_ratio_charts(case)
    check_any_axes(case)
    check_the_cell_pages(case)
    check_the_commands(case)
    check_the_export(case)
    check_that_other_variants_change_no_ratio(case)
    check_the_home_page_and_the_kernels(case)


def check_the_arithmetic(case):
    runs_of = case.runs_by_name()
    expected = {}
    for variant, baseline in case.against.items():
        check_the_pairing(case.asked["along"], runs_of[variant], runs_of[baseline])
        for cell in generating.CELLS:
            means = generating.means(runs_of[variant], runs_of[baseline], cell)
            if means:
                expected[variant, *cell] = means
    assert expected.keys() == case.cells.keys()
    for key, (mean, baseline_mean) in expected.items():
        cell = case.cells[key]
        assert [cell["mean"], cell["baseline_mean"]] == pytest.approx([mean, baseline_mean])
        if baseline_mean:
            assert cell["ratio"] == pytest.approx(mean / baseline_mean)

    counting = {name for name, runs in runs_of.items() if not all(run.excluded for run in runs)}
    if not case.asked["along"] and case.answer["baseline"] in counting:
        assert case.against.keys() == counting - {case.answer["baseline"]}
    for summary in case.answer["summary"]:
        check_a_summary(summary, runs_of[summary["variant"]], runs_of[summary["baseline"]])


def check_the_pairing(along, runs, baseline_runs):
    if not along:
        return
    for key in ("kernel", "filesystem"):
        values = {run.value(key) for run in runs + baseline_runs}
        assert len(values) == (2 if key == along else 1)


def check_a_summary(summary, runs, baseline_runs):
    sides = [[run for run in side if not run.excluded] for side in (runs, baseline_runs)]
    shared = {run.host for run in sides[0]} & {run.host for run in sides[1]}
    counted = [run for run in sides[0] + sides[1] if run.host in shared or not shared]
    cells = [cell for cell in generating.CELLS if all(run.values.get(cell) for run in counted)]
    if cells:
        means = [generating.means(runs, baseline_runs, cell) for cell in cells]
        ratio = math.exp(fmean(math.log(mean / baseline_mean) for mean, baseline_mean in means))
        assert (summary["ratio"], summary["cells"]) == (pytest.approx(ratio), len(cells))


def check_the_words(case, text):
    for warning in case.answer["warnings"]:
        assert warning["message"] in text
    for summary in case.answer["summary"]:
        if summary["ratio"] is not None:
            assert f"qps {wording.change(summary['ratio'])}" in text


def near(value):
    """As near as four significant digits come."""
    return pytest.approx(value, rel=1e-3)


def cell_of(point):
    """The cell that a click on a point leads to."""
    query = parse_qs(point["link"])
    return query["test"][0], int(query["threads"][0]) if "threads" in query else None


def by_variant_and_cell(case, page):
    """The points of charts that have threads along x and a colour for each variant."""
    places = defaultdict(list)
    for point in reading.points(page):
        if point["chart"].get("detail", "").startswith("geometric mean"):
            continue
        test, threads = cell_of(point)
        assert point["chart"]["title"] == test
        if point["chart"]["kind"] == "lines":
            assert (point["tick"], point["x"]) == (str(threads), threads)
        label = point["series"] or point["tick"]
        places[case.variant_called[label], test, threads].append(point)
    return places


def check_the_charts(case, page):
    """A point with a change is its cell's mean, and its baseline stands in the same chart."""
    places = by_variant_and_cell(case, page)
    compared = set()
    for key, points in places.items():
        for point in points:
            runs = point.get("runs", [point["y"]])
            assert min(runs) <= point["y"] <= max(runs)
            if "change" not in point:
                continue
            compared.add(key)
            cell = case.cells[key]
            assert (point["y"], point["verdict"]) == (cell["mean"], cell["verdict"])
            assert point["change"] == wording.change(cell["ratio"])
            baselines = places[cell["baseline"], *key[1:]]
            [baseline] = [other for other in baselines if other["chart"] is point["chart"]]
            assert baseline["y"] == pytest.approx(cell["baseline_mean"])
    assert compared == case.cells.keys()


def check_the_ratio_charts(case):
    page = case.get(case.url, scale="relative", **BY_THREADS).text
    drawn = {}
    for key, points in by_variant_and_cell(case, page).items():
        for point in points:
            if "change" in point:
                drawn[key] = point["y"]
    ratios = {key: cell["ratio"] for key, cell in case.cells.items()}
    assert drawn == {key: ratio for key, ratio in ratios.items() if ratio is not None}
    assert len({str(chart["y"].get("high")) for chart in reading.charts(page)}) <= 2


def check_any_axes(case):
    """Other axes only move the points, unless they split a variant's runs."""
    rng = random.Random(case.seed)
    x, colour = rng.sample(["threads", "variant", "test", "host", "kernel", "filesystem"], 2)
    for axes in ({}, {"x": x, "colour": colour}):
        gallery = case.get(f"/api/v1{case.url}charts/", **axes).json()
        page = case.get(case.url, **axes).text
        assert reading.charts(page) == gallery["overview"] + gallery["charts"]
        drawn = defaultdict(list)
        for point in reading.points(page):
            if "change" in point and point["chart"] not in gallery["overview"]:
                only = tuple(parse_qs(point["link"]).get("only", []))
                drawn[only].append((str(cell_of(point)), point["y"], point["change"]))
        if () in drawn:
            assert sorted(drawn[()]) == sorted(
                (str(key[1:]), cell["mean"], wording.change(cell["ratio"]))
                for key, cell in case.cells.items()
            )
        elif not case.asked["along"]:
            check_split_points(case, drawn)


def check_split_points(case, drawn):
    """Such a point rests on only the runs that its link names, on both sides."""
    runs_of = case.runs_by_name()
    for only, points in drawn.items():
        wanted = dict(pair.split("=") for pair in only)
        part = defaultdict(list)
        for name, runs in runs_of.items():
            part[name] = [run for run in runs if {key: run.value(key) for key in wanted} == wanted]
        expected = []
        for variant, baseline in case.against.items():
            for cell in generating.CELLS:
                means = generating.means(part[variant], part[baseline], cell)
                if means:
                    expected.append((str(cell), means[0]))
        for (cell, y, _), (expected_cell, mean) in zip(
            sorted(points), sorted(expected), strict=True
        ):
            assert (cell, y) == (expected_cell, pytest.approx(mean))


def check_the_matrices(case, page):
    """The ratios are the answer's, each is one value over another, and both are labelled truly."""
    ratios = [entry for entry in reading.matrix(page, "ratios") if entry[0] != "–"]
    known = {key: cell for key, cell in case.cells.items() if cell["ratio"] is not None}
    assert sorted(text for text, _ in ratios) == sorted(
        wording.ratio(cell["ratio"]) for cell in known.values()
    )
    values = [entry for entry in reading.matrix(page, "values") if entry[0] != "–"]

    def values_at(labels):
        same = {heading: label for heading, label in labels.items() if heading != "Test"}
        return [
            reading.number(text)
            for text, place in values
            if place["Test"].split()[0] == labels["Test"] and same.items() <= place.items()
        ]

    for text, labels in ratios:
        if labels.keys() - {"Test", "Threads", "column"}:  # a row for each pair
            assert labels["column"] != case.answer["baseline"]
            baselines = values_at(labels | {"column": case.answer["baseline"]})
            pairs = itertools.product(values_at(labels), filter(None, baselines))
            quotients = [value / baseline for value, baseline in pairs]
            assert not quotients or pytest.approx(reading.number(text), 3e-3, 2e-3) in quotients
            continue
        threads = labels.get("Threads", "–")
        key = case.variant_called[labels["column"]], labels["Test"]
        cell = known[*key, None if threads == "–" else int(threads)]
        assert text == wording.ratio(cell["ratio"])
        assert near(cell["mean"]) in values_at(labels)
        assert near(cell["baseline_mean"]) in values_at(
            labels | {"column": case.labels[cell["baseline"]]}
        )


def check_the_cell_pages(case):
    for test, threads in sorted({key[1:] for key in case.cells}, key=str)[:2]:
        which = {"test": test, "threads": threads or ""}
        explained = case.get(f"/api/v1{case.url}cell/", **which).json()
        assert explained["warnings"] == case.answer["warnings"]
        [table] = reading.tables(case.get(f"{case.url}cell/", **which).text, "verdicts")
        shown = [row[1:4] for row in table[1:]]
        for key, cell in case.cells.items():
            if key[1:] == (test, threads):
                numbers = [wording.number(cell["mean"]), wording.ratio(cell["ratio"])]
                assert [str(cell["n"]), *numbers] in shown
                assert [str(cell["baseline_n"]), wording.number(cell["baseline_mean"]), ""] in shown
    case.get(f"{case.url}scalability/")
    assert case.get(f"/api/v1{case.url}scalability/").json()["warnings"] == case.answer["warnings"]


def check_the_commands(case):
    assert json.loads(case.printed("json")) == case.answer
    rows = list(csv.DictReader(case.printed("csv").splitlines()))
    for row, cell in zip(rows, case.answer["cells"], strict=True):
        for name in ("variant", "mean", "baseline_mean", "ratio", "verdict"):
            assert row[name] == ("" if cell[name] is None else str(cell[name]))
    markdown = case.printed("markdown")
    assert markdown.strip() == case.get(f"/api/v1{case.url}compare.md").text
    for printed in (case.printed("text"), markdown.replace("|", " ").replace("\\", "")):
        text = " ".join(printed.split())
        check_the_words(case, text)
        for cell in case.answer["cells"]:
            for row in (
                f"{cell['variant']} {cell['n']} {wording.number(cell['mean'])} "
                f"{wording.ratio(cell['ratio'])}",
                f"{cell['baseline']} {cell['baseline_n']} {wording.number(cell['baseline_mean'])}",
            ):
                assert row in text


def check_the_export(case):
    response = case.client.get(reading.link(case.get(case.url).text, "CSV"))
    rows = csv.DictReader(b"".join(response.streaming_content).decode().splitlines())
    chosen = generating.chosen(case.runs, case.asked)
    values = [value for run in chosen for value in run.values.values()]
    assert sorted(float(row["value"]) for row in rows) == sorted(values)


def check_that_other_variants_change_no_ratio(case):
    if case.asked["along"]:
        return  # a pivot's names are not those that `where` knows
    for summary in case.answer["summary"][:3]:
        pair = [f"variant={summary['variant']}", f"variant={summary['baseline']}"]
        where = case.asked["where"] + pair
        alone = case.get(f"/api/v1{case.url}compare/", where=where, baseline=summary["baseline"])
        for name in ("ratio", "low", "high", "cells", "left_out"):
            assert alone.json()["summary"][0][name] == summary[name]
        for cell in alone.json()["cells"]:
            among_all = case.cells[cell["variant"], cell["test"], cell["threads"]]
            for name in ("ratio", "low", "high", "mean", "baseline_mean"):
                assert cell[name] == among_all[name]


def check_the_home_page_and_the_kernels(case):
    client = case.client
    headline = client.get(f"{case.url}headline/").context["headline"]
    page = client.get(case.url)
    if headline["summary"]:
        comparison = page.context["report"].comparison
        shown = headline["summary"]
        [own] = [summary for summary in comparison.summaries if summary.variant == shown.variant]
        if not own.estimate.changed and comparison.worse_cells(own.variant):
            own.estimate.verdict = "partly worse"
        assert shown == own
    else:
        assert headline["report"].why_no_ratios in reading.words(page.text)
    assert client.get("/").status_code == 200
    for contest in client.get(Kernel.objects.first().get_absolute_url()).context["contests"]:
        linked = client.get(contest["url"]).context["report"]
        estimates = [summary.estimate for summary in linked.comparison.summaries]
        for bout in contest["bouts"]:
            assert bout["estimate"] in estimates
    assert client.get("/history/", {"test": "read"}).status_code == 200
