"""Results with a dead variant, or with hosts that did not all run the same things."""

import pytest

from runs.models import Experiment
from tests import reading
from tests.benchsite.test_one_answer import gate, kinds, post_cells
from tests.helpers import compared, manage, post

pytestmark = pytest.mark.django_db


def post_on_two_hosts(variant, small, large):
    post(variant, *small, host="small")
    post(variant, *large, host="large")


@pytest.mark.parametrize("runs", [1, 3])
def test_a_variant_that_is_dead_on_one_of_two_hosts_is_worse(runs):
    post_on_two_hosts("old", [1000] * runs, [10000] * runs)
    post_on_two_hosts("new", [0] * runs, [10000] * runs)
    answer = compared("trial")
    [cell] = answer["cells"]
    assert [cell["baseline_mean"], cell["mean"]] == pytest.approx([5500, 5000])
    for row in (cell, answer["summary"][0]):
        assert (row["ratio"], row["verdict"]) == (pytest.approx(5000 / 5500), "worse")
    assert kinds(answer)["fell_to_zero"] == "For new, qps fell to zero in t at 1 thread on small."
    assert gate("trial") == 3


def test_a_zero_in_the_baseline_makes_both_means_arithmetic_too():
    post_on_two_hosts("old", [0], [10000])
    post_on_two_hosts("new", [1000], [10000])
    [cell] = compared("trial")["cells"]
    assert [cell["baseline_mean"], cell["mean"]] == pytest.approx([5000, 5500])


def test_each_kind_of_mean_stands_beside_its_own_kind(client):
    post_on_two_hosts("old", [1000], [10000])
    post_on_two_hosts("half dead", [0], [10000])
    post_on_two_hosts("well", [2000], [20000])
    post_on_two_hosts("dead", [0], [0])
    page = client.get(Experiment.objects.get().get_absolute_url()).text
    assert reading.heights(page) == {
        "t, 1 thread, on large and small, as arithmetic means": [5500, 5000],
        "t, 1 thread, on large and small": [3162, 6325, 0],
    }


def test_a_dead_variant_is_worse_than_a_baseline_that_died_once():
    post("old", 1000, 1005, 0)
    post("new", 0, 0, 0)
    answer = compared("trial")
    assert answer["cells"][0]["verdict"] == answer["summary"][0]["verdict"] == "worse"
    assert kinds(answer)["fell_to_zero"] == "For new, qps fell to zero in t at 1 thread."
    assert gate("trial") == 3


def test_a_single_dead_run_has_no_verdict_but_is_named():
    post("old", 1000, 1005)
    post("new", 0)
    answer = compared("trial")
    assert answer["cells"][0]["verdict"] == "unreplicated"
    assert "fell_to_zero" in kinds(answer)


def test_a_host_on_which_both_sides_are_dead_is_no_regression():
    post_on_two_hosts("old", [0, 0], [10000, 10010])
    post_on_two_hosts("new", [0, 0], [10005, 10001])
    assert "fell_to_zero" not in kinds(compared("trial"))
    assert gate("trial") == 0


@pytest.mark.parametrize("metric", ["latency_p95_ms", "latency_avg_us", "elapsed_s"])
@pytest.mark.parametrize("baseline", ["old", "new"])
def test_a_time_of_zero_is_no_win(metric, baseline):
    post("old", 5.0, 5.1, 4.9, metric=metric)
    post("new", 0, 0, 0, metric=metric)
    answer = compared("trial", f"--baseline={baseline}")
    assert answer["cells"][0]["verdict"] == answer["summary"][0]["verdict"] == "inconclusive"
    assert kinds(answer)["zero_time"].startswith(f"For new, {metric} is zero in t at 1 thread.")


def test_no_errors_at_all_is_still_a_win():
    post("old", 5.0, 5.1, 4.9, metric="errors_per_s")
    post("new", 0, 0, 0, metric="errors_per_s")
    answer = compared("trial")
    assert answer["cells"][0]["verdict"] == "better"
    assert not kinds(answer).keys() & {"zero_time", "fell_to_zero"}


@pytest.mark.parametrize("on_the_slow_host", [(100, 101, 102), (0, 1, 1)])
def test_a_cell_that_shares_no_host_has_no_verdict_if_other_cells_share_one(on_the_slow_host):
    post("a", 100, 100.1, 100.2, host="slow")
    post("b", 100, 100.1, 100.2, host="slow")
    post("a", 400, 401, 402, host="fast", threads=8)
    post("b", *on_the_slow_host, host="slow", threads=8)
    shared, apart = compared("trial")["cells"]
    assert shared["verdict"] == "same"
    assert (apart["verdict"], apart["low"], apart["q"]) == ("inconclusive", None, None)
    assert apart["ratio"] == pytest.approx(apart["mean"] / apart["baseline_mean"])
    assert gate("trial") == 0


def test_variants_that_share_no_host_at_all_keep_their_verdict_and_a_warning():
    post("a", 400, 401, 402, host="fast")
    post("b", 100, 101, 102, host="slow")
    answer = compared("trial")
    assert answer["cells"][0]["verdict"] == "worse"
    assert "different_hosts" in kinds(answer)


def test_the_home_page_does_not_call_a_regression_the_same(client):
    post_cells("a", {"x": 100, "y": 100}, {"x": 100.1, "y": 100.1})
    post_cells("b", {"x": 110, "y": 91}, {"x": 110.1, "y": 91.1})
    post_cells("c", {"x": 101, "y": 101}, {"x": 101.1, "y": 101.1})
    answer = compared("trial")
    assert [summary["verdict"] for summary in answer["summary"]] == ["same", "same"]
    assert answer["regressed"]
    url = Experiment.objects.get().get_absolute_url()
    headline = reading.words(client.get(f"{url}headline/").text)
    assert headline.startswith("+0.1% partly worse b against a")


@pytest.mark.parametrize("kind", ["csv", "json", "xlsx"])
@pytest.mark.parametrize(
    "asked", [{"baseline": "b"}, {"along": "kernel", "baseline": "6.2"}], ids=["plain", "along"]
)
def test_an_export_imports_back_with_the_baseline_that_was_chosen(client, tmp_path, kind, asked):
    post("a", 100, 101, conditions={"kernel": "6.1"})
    [run, _] = post("b", 90, 91, conditions={"kernel": "6.2"})
    response = client.get(f"/api/v1/experiments/{run.experiment_id}/export.{kind}", asked)
    (tmp_path / "export").write_bytes(b"".join(response.streaming_content))
    manage("import_results", tmp_path / "export", "--experiment=copy")
    assert compared("copy")["cells"] == compared("trial", "--baseline=b")["cells"]
