"""Untidy results, on which a picture or a sentence could disagree with the data."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection
from python_calamine import CalamineWorkbook

from runs import profiles
from runs.importing.posted import store_posted
from runs.models import Experiment, Kernel, Run, Variant
from runs.reporting import exporting
from runs.results import Cell
from runs.studies import STUDIES, load_studies
from tests import reading
from tests.helpers import compared, manage, post
from tests.servers import FIXTURES, ROOT

pytestmark = pytest.mark.django_db


def imported(file, *flags):
    manage("import_results", FIXTURES / "untidy" / file, *flags)
    return Experiment.objects.latest("id")


def exclude(**which):
    assert Run.objects.filter(**which).update(excluded="a backup ran")


def kinds(answer):
    return {warning["kind"]: warning["message"] for warning in answer["warnings"]}


def post_cells(variant, *runs, **more):
    """Each run is its values by test."""
    for values in runs:
        cells = [{"test": test, "metrics": {"qps": value}} for test, value in values.items()]
        store_posted({"experiment": "trial", "variant": variant, "measurements": cells} | more)


def test_values_leave_out_the_host_that_the_ratio_leaves_out(client):
    experiment = imported("two-hosts.csv")
    exclude(variant__name="6.6", host__name="large")
    cell = compared(experiment.name)["cells"][0]
    assert (round(cell["baseline_mean"]), round(cell["mean"])) == (10008, 11015)
    assert cell["ratio"] == pytest.approx(cell["mean"] / cell["baseline_mean"])
    page = client.get(experiment.get_absolute_url()).text
    assert reading.heights(page) == {"oltp, on small": [10008, 57016, 11015, 62404]}
    assert [len(point["runs"]) for point in reading.points(page)] == [3, 3, 3, 3]


def test_variants_that_share_other_hosts_with_the_baseline_get_charts_of_their_own(client):
    post("a", 100, host="small")
    post("a", 400, host="large")
    post("b", 110, host="small")
    [run] = post("c", 440, host="large")
    drawn = reading.heights(client.get(run.experiment.get_absolute_url()).text)
    assert drawn == {"t, 1 thread, on small": [100, 110], "t, 1 thread, on large": [400, 440]}


def test_a_cell_or_a_curve_that_mixes_hosts_says_so():
    for variant, host in [("a", "x"), ("b", "y")]:
        post(variant, 100, 101, host="x")
        post(variant, 200, 201, host=host, threads=8)
    warnings = kinds(compared("trial"))
    assert "measured t at 8 threads on different hosts" in warnings["different_hosts"]
    assert "The thread counts of t" in warnings["uneven_hosts"]


def test_a_pivot_never_pools_runs_whose_other_conditions_differ(client):
    experiment = imported("two-file-systems.csv")
    page = client.get(experiment.get_absolute_url(), {"along": "kernel"}).text
    [table] = reading.tables(page, "values")
    assert table == [
        ["Test", "filesystem", "7.1", "7.2"],
        ["citest", "ext4", "999.1", "997.4"],
        ["citest", "xfs", "1,994", "1,997"],
    ]
    record = reading.words(client.get(Kernel.objects.get(release="7.2").get_absolute_url()).text)
    assert "qps −0.2%" in record and "qps +0.2%" in record and "+41" not in record


def test_a_kernels_record_warns_of_other_hosts_and_links_to_the_same_number(client):
    imported("split-hosts.csv")
    page = client.get(Kernel.objects.get(release="10.2").get_absolute_url()).text
    assert "+100.6%" in page and "10.2 ran on fastbox and 10.1 on slowbox" in page
    assert "+100.6%" in client.get(reading.link(page, "Split hosts")).text


def test_a_third_pick_changes_no_summary():
    imported("third-pick.csv")
    picks = ["--pick=Release check/8.0", "--pick=Release check/8.1", "--pick=Quick reads/8.2"]
    for chosen in (picks[:2], picks):
        summary = json.loads(manage("compare", "--format=json", *chosen))["summary"][0]
        assert (round(summary["ratio"], 3), summary["verdict"]) == (0.838, "worse")


def test_nights_that_share_a_kernel_are_no_grid(client):
    url = imported("seven-nights.csv", "--experiment=nights").get_absolute_url()
    page = reading.words(client.get(url).text)
    assert "day7 is worse than day1: qps −29.3%" in page and "No ratios" not in page
    assert "day6 is worse than day1: qps −29.4%" in page
    pivoted = kinds(compared("nights", "--along=kernel"))
    assert "exactly one baseline that differs in kernel alone" in pivoted["no_baseline"]


def test_variants_that_only_their_names_tell_apart_share_a_single_baseline():
    post("old", 100, 101, conditions={"kernel": "6.1"})
    post("monday", 50, 51, conditions={"kernel": "6.2"})
    post("tuesday", 100, 101, conditions={"kernel": "6.2"})
    summaries = compared("trial", "--along=kernel")["summary"]
    assert {s["variant"]: (s["baseline"], round(s["ratio"], 1)) for s in summaries} == {
        "monday": ("old", 0.5),
        "tuesday": ("old", 1.0),
    }


def gate(*arguments):
    with pytest.raises(SystemExit) as ending:
        call_command("compare", *arguments, "--fail-on-regression")
        raise SystemExit(0)
    return ending.value.code


def test_a_drop_to_zero_is_worse_and_fails_the_gate():
    imported("table-drop-to-zero.csv", "--experiment=zero")
    answer = compared("zero")
    for row in answer["cells"] + answer["summary"]:
        assert (row["ratio"], row["verdict"]) == (0, "worse")
    assert manage("compare", "zero").startswith("new is worse than old: qps −100.0%.")
    assert gate("zero") == 3
    assert manage("compare", "zero", "--baseline=new").startswith("old is better than new: qps up")
    assert gate("zero", "--baseline=new") == 0


@pytest.mark.parametrize(
    "metric, before, after, verdict",
    [
        ("qps", (5120, 5188, 5093), (0, 12, 0), "worse"),
        ("qps", (5120, 5188, 5093), (0, 5100, 5150), "inconclusive"),
        ("qps", (5120, 5188), (0,), "unreplicated"),
        ("errors_per_s", (0, 0, 0), (50, 52, 49), "worse"),
        ("errors_per_s", (50, 52, 49), (0, 0, 0), "better"),
        ("errors_per_s", (0, 0), (0.1, 2), "inconclusive"),
        ("errors_per_s", (0, 0), (0, 0), "same"),
    ],
)
def test_cells_with_zeros(metric, before, after, verdict):
    post("a", *before, metric=metric)
    post("b", *after, metric=metric)
    answer = compared("trial")
    assert answer["cells"][0]["verdict"] == answer["summary"][0]["verdict"] == verdict


def test_a_test_that_stopped_is_not_hidden_by_the_others(client):
    post_cells("a", {"x": 100, "y": 100}, {"x": 100.1, "y": 101})
    post_cells("b", {"x": 100, "y": 0}, {"x": 100.1, "y": 0})
    assert gate("trial") == 3
    assert "For b, qps fell to zero in y." in client.get("/").text


def test_runs_that_agree_exactly_give_no_verdict():
    post("a", 100.1, 100.1, 100.1)
    post("b", 97.3, 97.3, 97.3)
    answer = compared("trial")
    for row in answer["cells"] + answer["summary"]:
        assert (row["verdict"], row["low"], row["high"]) == ("inconclusive", None, None)
    assert "identical_runs" in kinds(answer)
    assert gate("trial") == 0


@pytest.mark.parametrize(
    "variable",
    [
        "innodb_adaptive_hash_index",
        "track_commit_timestamp",
        "require_secure_transport",
        "innodb_log_group_home_dir",
        "innodb_buffer_pool_in_core_file",
    ],
)
def test_a_variable_is_not_ignored_for_how_its_name_ends(variable):
    for variant, value in [("a", "on"), ("b", "off")]:
        [run] = post(variant, 1)
        Run.objects.filter(pk=run.pk).update(observed={f"settings.{variable}": value})
    assert variable in kinds(compared("trial"))["unplanned_difference"]


def profile_of(run, stacks):
    return profiles.store(run, Cell("t", 1), "cpu", stacks)


def test_a_profile_is_held_against_one_from_its_own_host(client):
    taken = {}
    for variant, host in [("a", "x"), ("a", "y"), ("b", "y"), ("b", "x")]:
        [run] = post(variant, 100, host=host)
        taken[variant, host] = profile_of(run, {"main;work": 1})
    cell = client.get(f"{run.experiment.get_absolute_url()}cell/?test=t&threads=1").text
    for host in "xy":
        assert f"/profiles/{taken['b', host].pk}/?against={taken['a', host].pk}" in cell
    pair = reading.words(client.get(reading.link(cell, "against its baseline")).text)
    assert "b on y against a on y" in pair and "different hosts" not in pair
    mixed = f"/profiles/{taken['b', 'x'].pk}/?against={taken['a', 'y'].pk}"
    assert "from different hosts, x and y" in client.get(mixed).text
    assert "from different hosts" in client.get(f"/api/v1{mixed}").json()["warnings"][0]


def test_a_profile_that_could_not_be_taken_hides_no_good_one(client):
    first, second = post("a", 100, 101)
    good = profile_of(first, {"main;work": 1})
    profiles.store(second, Cell("t", 1), "cpu", {}, note="perf is not installed")
    cell = client.get(f"{first.experiment.get_absolute_url()}cell/?test=t&threads=1").text
    assert f'href="{good.get_absolute_url()}"' in cell and "perf is not installed" in cell


def test_the_home_page_gives_the_experiments_own_answer(client):
    load_studies()
    storage = Experiment.objects.get(name=STUDIES[2].name)
    headline = reading.words(client.get(f"{storage.get_absolute_url()}headline/").text)
    assert headline.startswith("+37.6% unreplicated 4.8.0-36, ext4, nobarrier")
    assert "against 4.13.0-26, ext4, nobarrier" in headline
    assert headline in reading.words(client.get("/").text)
    assert "+37.6%" in client.get(storage.get_absolute_url()).text


def exported(client, page, button):
    response = client.get(reading.link(page, button))
    return b"".join(response.streaming_content)


def rows_of(client, page):
    return list(csv.DictReader(exported(client, page, "CSV").decode().splitlines()))


def test_the_export_buttons_give_what_the_page_shows(client):
    load_studies()
    url = Experiment.objects.get(name=STUDIES[2].name).get_absolute_url()
    assert len(rows_of(client, client.get(url).text)) == 18
    page = client.get(url, {"where": "filesystem=xfs"}).text
    assert [row["filesystem"] for row in rows_of(client, page)] == ["xfs"] * 6
    assert len(json.loads(exported(client, page, "JSON"))["runs"]) == 6
    book = CalamineWorkbook.from_filelike(io.BytesIO(exported(client, page, "xlsx")))
    assert len(book.get_sheet_by_index(0).to_python()) == 1 + 6
    page = client.get(url, {"min_change": 36}).text
    assert sorted(float(row["value"]) for row in rows_of(client, page)) == [93, 100, 128, 137]


def test_an_export_has_the_pages_picks_and_metric(client):
    [run] = post("a", 1)
    post("a", 7, metric="elapsed_s")
    post("a", 9, metric="elapsed_s", experiment="other")
    page = client.get(run.experiment.get_absolute_url(), {"pick": "other/a", "metric": "elapsed_s"})
    rows = [(row["variant"], float(row["value"])) for row in rows_of(client, page.text)]
    assert rows == [("a (trial)", 7), ("a (other)", 9)]


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_an_export_is_whole_though_its_experiment_is_deleted_meanwhile(client, kind):
    [run, *_] = post("a", *range(1001, 1061))
    url = f"/api/v1/experiments/{run.experiment_id}/export.{kind}"
    whole = b"".join(client.get(url).streaming_content)
    response = client.get(url)
    chunks = iter(response.streaming_content)
    received = next(chunks) + next(chunks, b"")
    run.experiment.remove()
    assert received + b"".join(chunks) == whole
    assert int(response["Content-Length"]) == len(whole)


def test_an_export_is_one_snapshot(transactional_db, monkeypatch):
    [run, *_] = post("a", *range(1001, 1061))
    whole = manage("export_results", "trial")
    write = exporting.csv_text

    def delete():
        Experiment.objects.filter(pk=run.experiment_id).delete()
        connection.close()

    def write_while_another_deletes(rows):
        with ThreadPoolExecutor() as pool:
            pool.submit(delete).result()
        return write(rows)

    monkeypatch.setattr(exporting, "csv_text", write_while_another_deletes)
    assert manage("export_results", "trial") == whole
    assert not Experiment.objects.exists()


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_an_export_carries_its_credit_and_its_warnings(kind, tmp_path):
    cells = [{"test": test, "metrics": {"errors_per_s": n}} for n, test in enumerate("xy")]
    store_posted({"experiment": "trial", "variant": "a", "measurements": cells})
    Experiment.objects.update(credit="A. Author")
    (tmp_path / "export").write_text(manage("export_results", "trial", f"--format={kind}"))
    assert "The tool reported errors in y: 1 a second." in (tmp_path / "export").read_text()
    manage("import_results", tmp_path / "export", "--experiment=copy")
    copy = Experiment.objects.get(name="copy")
    assert (copy.credit, copy.runs.get().requested) == ("A. Author", {})


def test_a_variant_that_lacks_the_metric_is_named(client):
    post("a", 100)
    post("b", 5, metric="elapsed_s", experiment="other")
    page = client.get("/compare/", {"pick": ["trial/a", "other/b"]}).text
    assert "Not shown: b (other), which measured no qps." in page


def test_every_rendering_carries_the_warnings_and_each_sources_credit(client):
    load_studies()
    picks = [Variant.objects.filter(experiment__name=STUDIES[i].name).first().pk for i in (0, 3)]
    flags = [f"--pick={pick}" for pick in picks]
    texts = [manage("compare", *flags, f"--format={kind}") for kind in ("text", "markdown", "html")]
    for path in ("/compare/", "/compare/scalability/", "/api/v1/compare/"):
        texts.append(client.get(path, {"pick": picks}).text)
    for text in texts:
        assert STUDIES[0].credit in text and STUDIES[3].credit in text
        assert "any difference between these hosts" in text

    exclude(experiment__name=STUDIES[0].name, variant__name="old kernel")
    cell = ["--test=point-query", "--threads=1"]
    commands = [["compare", "--format=csv"], ["scalability"], ["explain", *cell]]
    commands += [["scalability", "--format=json"], ["explain", *cell, "--format=json"]]
    for command, *flags in commands:
        text = manage(command, STUDIES[0].name, *flags)
        assert STUDIES[0].credit in text and "a backup ran" in text, command
    assert STUDIES[0].credit in manage("history", "--test=point-query")


@pytest.mark.parametrize(
    "excluded, truth",
    [
        ("a", "Every run of the baseline, a, that succeeded is excluded."),
        ("bc", "Every run of another variant that succeeded is excluded."),
        ("abc", "Every run that succeeded is excluded."),
    ],
)
def test_with_runs_excluded_the_pages_say_so(client, excluded, truth):
    for variant in "abc":
        [run] = post(variant, 100)
    exclude(variant__name__in=list(excluded))
    url = run.experiment.get_absolute_url()
    assert truth in client.get("/").text and truth in client.get(url).text
    assert manage("compare", "trial").startswith(truth)
    assert "no thread counts" not in client.get(f"{url}scalability/").text


def test_scalability_has_the_comparisons_warnings_and_an_ideal_for_throughput_only(client):
    for variant, host in [("a", "x"), ("b", "y")]:
        for threads in (1, 8):
            [run] = post(variant, 100 * threads, threads=threads, host=host)
            post(variant, threads, threads=threads, host=host, metric="latency_p95_ms")
    url = f"{run.experiment.get_absolute_url()}scalability/"
    assert "b ran on y and a on x" in client.get(url).text
    assert "different_hosts" in kinds(client.get(f"/api/v1{url}").json())
    for metric, ideal in [("qps", [(0, 0), (8, 800)]), ("latency_p95_ms", [])]:
        points = reading.points(client.get(url, {"metric": metric}).text)
        linear = [point for point in points if point["series"] == "a, linear"]
        assert points
        assert [(point["x"], point["y"]) for point in linear] == ideal


def test_history_offers_every_test_thread_count_and_host(client):
    post("old", 1, test="retired", conditions={"kernel": "3.10"})
    post("old", 1, test="without a kernel")
    imported("forty-two-runs.csv")
    assert client.get("/kernels/").context["tests"] == ["point-query", "retired"]
    for flags in ([], ["--host=nuc1"], ["--threads=64"]):
        answer = json.loads(manage("history", "--test=point-query", "--format=json", *flags))
        assert (answer["thread_counts"], answer["hosts"]) == ([1, 8, 64], ["big2", "nuc1"])
    never_met = client.get("/history/", {"test": "point-query", "host": "nuc1", "threads": 64})
    assert "There is nothing to show" in never_met.text and 'value="big2"' in never_met.text


def test_values_at_the_ends_of_the_range_get_an_answer(client):
    url = imported("overflow.csv", "--experiment=ends", "--set=kernel=6.1").get_absolute_url()
    post("c", 1.7e308, 1.79e308, experiment="ends", threads=None, conditions={"kernel": "6.2"})
    paths = ["/", "/history/?test=t", "/api/v1/history/?test=t"]
    for query in ("?", "?baseline=b&scale=relative&", "?along=kernel&"):
        paths += [url + query, f"{url}report.html{query}", f"{url}cell/{query}test=t"]
    for path in [*paths, f"/api/v1{url}compare/"]:
        response = client.get(path)
        assert response.status_code == 200, path
        reading.charts(response.text)
    cell = compared("ends")["cells"][0]
    assert cell["ratio"] == pytest.approx(cell["mean"] / cell["baseline_mean"])


def test_the_readme_quotes_a_typical_rate_beside_the_best():
    rows = (ROOT / "docs/method.md").read_text().splitlines()
    readme = (ROOT / "README.md").read_text()
    for noise in ("1%, independent", "1%, and 1% shared by a run"):
        [row] = [row for row in rows if row.startswith(f"| {noise} |")]
        drops_found = float(row.split("|")[-2].strip(" %"))
        assert f"{drops_found:.0f}%" in readme


def test_a_page_grows_no_faster_than_its_variants(client):
    sizes = []
    for start, end in [(0, 60), (60, 240)]:
        for night in range(start, end):
            [run] = post(f"night {night}", 100, conditions={"kernel": f"6.{night // 3}"})
        url = run.experiment.get_absolute_url()
        sizes.append([len(client.get(url + query).text) for query in ("", "?along=kernel")])
    assert all(large < 4 * small for small, large in zip(*sizes, strict=True))


@pytest.mark.parametrize(
    "path, query, message",
    [
        ("{url}", {"where": ["kernel=6.1", "smt=on"]}, "No run has kernel=6.1 and smt=on."),
        ("{url}scalability/", {"where": "kernel=7"}, "No run has kernel=7."),
        ("{url}cell/", {"where": "kernel=7", "test": "t", "threads": 1}, "no run has measured"),
        ("{url}", {"where": "kernel=6.2", "baseline": "a"}, "so the baseline is b"),
        ("/compare/", {"pick": ["trial/a", "trial/b", "999999"]}, "It may have been deleted."),
        ("/compare/", {"pick": "999999"}, "It may have been deleted."),
        ("/compare/scalability/", {"pick": "999999"}, "It may have been deleted."),
    ],
)
def test_a_stale_link_or_an_empty_filter_stays_on_its_page(client, path, query, message):
    post("a", 100, conditions={"kernel": "6.1"})
    [run] = post("b", 90, conditions={"kernel": "6.2", "smt": "on"})
    response = client.get(path.format(url=run.experiment.get_absolute_url()), query, follow=True)
    assert response.status_code == 200
    assert message in reading.words(response.text) and "<form" in response.text


def test_a_parameter_that_makes_no_sense_is_named_and_left_out(client):
    [run] = post("a", 100)
    response = client.get(run.experiment.get_absolute_url(), {"threshold": "x", "metric": "qqs"})
    text = reading.words(response.text)
    assert response.status_code == 400 and reading.charts(response.text)
    assert "threshold: must be a valid number" in text and "has no metric 'qqs'" in text
