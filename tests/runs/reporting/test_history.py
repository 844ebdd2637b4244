"""A point of a history is a mean that somebody measured, or else the history says so."""

import pytest

from runs.models import Experiment, Kernel, Run
from runs.reporting.history import HistoryQuestion, history
from tests import reading
from tests.helpers import compared, manage, post

pytestmark = pytest.mark.django_db


def on(kernel, *values, variant=None, **more):
    conditions = {"kernel": kernel} | more.pop("conditions", {})
    return post(variant or kernel, *values, conditions=conditions, **more)


def asked(**question):
    return history(HistoryQuestion(test="t", **question))


def means(answer):
    return [round(point.mean) for point in answer.points]


def test_a_point_that_pools_variants_names_them():
    on("6.1", 100, 101)
    on("6.2", 100, 101, variant="stock")
    assert asked().warnings == []
    on("6.2", 200, 201, variant="patched")
    [warning] = asked().warnings
    assert warning.startswith("A point at 6.2 is the mean of patched and stock")


def test_a_kernels_win_is_qualified_where_only_names_tell_variants_apart(client):
    on("6.1", 100, 101)
    on("6.2", 100, 101, variant="stock")
    url = Kernel.objects.get(release="6.2").get_absolute_url()
    assert "⚠" not in client.get(url).text
    on("6.2", 200, 201, variant="patched")
    page = reading.words(client.get(url).text)
    assert "won" in page and "Only their names tell stock and patched apart" in page
    [warning] = compared("trial", "--along=kernel")["warnings"]
    assert warning["kind"] == "only_names_differ"


def test_a_line_over_several_hosts_keeps_to_those_that_every_point_has():
    for kernel in ("6.1", "6.2"):
        on(kernel, 100, host="small")
        on(kernel, 400, host="large")
    whole = asked(lines="experiment")
    assert (means(whole), whole.warnings) == ([200, 200], [])
    Run.objects.filter(variant__name="6.2", host__name="large").update(excluded="a backup ran")
    answer = asked(lines="experiment")
    assert means(answer) == [100, 100]
    assert answer.warnings == ["The line of trial leaves out large, which has no runs of 6.2."]


def test_a_line_whose_points_share_no_host_says_which_each_had():
    on("6.1", 100, host="small")
    on("6.2", 400, host="large")
    answer = asked(lines="experiment")
    assert means(answer) == [100, 400]
    [warning] = answer.warnings
    assert "joins different hosts" in warning and "6.1 on small and 6.2 on large" in warning


def test_a_zero_on_one_host_does_not_make_a_line_rise():
    for kernel, on_small in [("6.1", 1000), ("6.2", 0)]:
        on(kernel, on_small, host="small")
        on(kernel, 10000, host="large")
    assert means(asked(lines="experiment")) == [5500, 5000]


@pytest.mark.parametrize("lines", ["host", "experiment"])
@pytest.mark.parametrize(
    "dated", [{}, {"started_at": "2026-01-01T10:00"}], ids=["undated", "dated"]
)
def test_an_export_that_is_imported_again_counts_once(tmp_path, lines, dated):
    on("6.1", 100, 100, 102, **dated)
    on("6.2", 90, 91, 92, **dated)
    before = asked(lines=lines).points
    (tmp_path / "export").write_text(manage("export_results", "trial"))
    manage("import_results", tmp_path / "export", "--experiment=copy")
    assert Experiment.objects.get(name="copy").runs.count() == 6
    answer = asked(lines=lines)
    assert answer.points == before
    assert answer.warnings == ["Left out as copies of earlier runs: 6 measurements of copy."]


def test_equal_values_of_other_runs_are_no_copies():
    on("6.1", 100, conditions={"filesystem": "xfs"})
    on("6.1", 100, conditions={"filesystem": "ext4"}, experiment="another file system")
    on("6.1", 100, conditions={"filesystem": "xfs"}, experiment="another host", host="other")
    on("6.1", 100, conditions={"filesystem": "xfs"}, experiment="later", started_at="2026-01-01")
    assert sum(point.n for point in asked().points) == 4
