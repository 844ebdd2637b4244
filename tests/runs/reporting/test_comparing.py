import json

import pytest

from runs.importing.posted import store_posted
from runs.models import Kernel, Run
from runs.reporting.history import bouts
from runs.studies import STUDIES, load_studies
from tests import reading
from tests.helpers import compared, manage, plan, post
from workers.plans.launch import launch

pytestmark = pytest.mark.django_db


def kinds(*arguments):
    return {w["kind"]: w["message"] for w in compared("trial", *arguments)["warnings"]}


def test_groups_are_summarised():
    load_studies()
    groups = compared(STUDIES[0].name)["groups"][:3]
    assert [(group["group"], group["cells"]) for group in groups] == [
        ("point queries", 15),
        ("range queries with aggregation", 9),
        ("writes", 24),
    ]


def test_the_storage_study_reads_as_printed(client):
    load_studies()
    found = compared(STUDIES[2].name, "--along", "kernel", "--baseline", "4.8.0-36")
    assert len(found["cells"]) == 12
    assert [round(cell["ratio"], 3) for cell in found["cells"][:2]] == [0.73, 0.759]
    url = Run.objects.filter(experiment__name=STUDIES[2].name).first().experiment.get_absolute_url()
    [table] = reading.tables(client.get(url).text, "values")
    assert table[0][1:4] == ["filesystem", "mount_options", "write_cache"]
    assert table[0][4:] == ["4.8.0-36", "4.13.0-26", "4.13.0-26 pti=off"]
    [row] = [row for row in table if "nobarrier" in row[2] and "dioread_nolock" in row[2]]
    assert row[4:] == ["137", "100", "104"]
    only = compared(STUDIES[2].name, "--along", "kernel", "--where", "filesystem=XFS")
    assert len(only["cells"]) == 4


def test_a_variant_whose_runs_differ_is_flagged_and_can_be_split():
    post("nightly", 100, 101, conditions={"kernel": "4.8"})
    post("nightly", 80, 81, conditions={"kernel": "4.13"})
    assert "differ in kernel" in kinds()["mixed_conditions"]
    [cell] = compared("trial", "--along", "kernel")["cells"]
    assert (cell["variant"], cell["n"], cell["verdict"]) == ("nightly (4.13)", 2, "worse")


def test_picks_across_experiments_and_hosts(client):
    post("a", 100, 101, host="x", started_at="2020-01-01")
    post("a", 120, 121, host="y")
    post("a", 50, 51, host="x", experiment="later", started_at="2020-03-01")
    picks = ["trial/a@x", "later/a"]
    found = json.loads(manage("compare", "--format=json", *(f"--pick={pick}" for pick in picks)))
    assert found == client.get("/api/v1/compare/", {"pick": picks}).json()
    assert (found["cells"][0]["variant"], found["cells"][0]["verdict"]) == ("a (later)", "worse")
    assert found["warnings"][0]["message"].startswith("a on x (trial) ran 60 days before")
    assert client.get("/compare/", {"pick": ["trial/a@x", "trial/a"]}).status_code == 400
    assert compared("trial", "--along", "host")["cells"][0]["verdict"] == "better"


def test_an_outlier_is_named_excluded_and_brought_back():
    post("a", 100, 101, 99, 100)
    odd = post("b", 100, 101, 99, 60)[-1]
    assert kinds()["outlier"].startswith("b #4")
    manage("annotate", "trial", "--run", odd.pk, "--exclude", "a backup ran")
    assert kinds() == {"excluded": "b #4 on unnamed host is excluded: a backup ran"}
    assert compared("trial")["cells"][0]["n"] == 3
    manage("annotate", "trial", "--run", odd.pk, "--include")
    assert compared("trial")["cells"][0]["n"] == 4


def test_what_differs_hides_noise_and_folds_a_versions_defaults(client):
    for name, more in [("a", "1"), ("b", "2")]:
        [run] = post(name, 1, conditions={"database": f"MySQL {more}"})
        keys = ("settings.sync_binlog", "settings.port", "settings.datadir", "microcode")
        Run.objects.filter(pk=run.pk).update(observed=run.observed | dict.fromkeys(keys, more))
    assert kinds() == {
        "unplanned_difference": "The variants differ in microcode, which the plan did not vary."
    }
    shown = client.get(run.experiment.get_absolute_url()).context["layout"].differences
    assert [d.key for d in shown["columns"]] == ["database", "microcode"]
    assert shown["defaults"] == [("sync_binlog", [["1"], ["2"]])]


def test_more_warnings():
    post("a", 1, host="x", conditions={"tool": "sysbench 0.5"})
    post("b", 1, host="y", conditions={"tool": "sysbench 1.0.20"})
    post("b", 2, host="y", metric="errors_per_s", conditions={"tool": "sysbench 1.0.20"})
    assert set(kinds()) == {"different_hosts", "tool_versions", "errors"}


def test_data_size_between_plans_is_unplanned(box):
    launch(plan())
    launch(plan({"rows": 500}, variants=[{"name": "b"}]))
    Run.objects.update(status="succeeded")
    assert "workload.rows" in kinds()["unplanned_difference"]


def scaled(variant, *runs):
    for values in runs:
        cells = [{"test": "t", "threads": n, "metrics": {"qps": x}} for n, x in values.items()]
        store_posted({"experiment": "trial", "variant": variant, "measurements": cells})


def test_sorting_and_filtering_change_no_verdict():
    scaled("a", {1: 100, 2: 100, 4: 100}, {1: 100.1, 2: 101, 4: 140})
    scaled("b", {1: 100, 2: 50, 4: 100}, {1: 100.1, 2: 50.5, 4: 120})
    whole = {cell["threads"]: cell for cell in compared("trial")["cells"]}
    for flags, order in [
        (["--sort=change"], [2, 4, 1]),
        (["--sort=noise", "--max-noise=5"], [2, 1]),
        (["--min-change=20"], [2]),
        (["--verdict=worse"], [2]),
    ]:
        assert compared("trial", *flags)["cells"] == [whole[threads] for threads in order]


def test_faster_is_told_from_less_slow():
    scaled("a", {1: 100, 8: 400}, {1: 101, 8: 403}, {1: 99, 8: 397})
    scaled("b", {1: 120, 8: 480}, {1: 121, 8: 483}, {1: 119, 8: 477})
    scaled("c", {1: 100, 8: 600}, {1: 101, 8: 603}, {1: 99, 8: 597})
    found = json.loads(manage("scalability", "trial", "--format=json"))["curves"]
    assert [curve["in_words"] for curve in found] == ["", "faster", "less slow"]
    assert "needs 5 thread counts" in manage("scalability", "trial")


def test_the_reference_fit():
    load_studies()
    found = json.loads(manage("scalability", STUDIES[4].name, "--format=json"))["curves"]
    names = ("one_thread", "contention", "coherency", "peak_threads")
    assert [curve["fit"][name] for curve in found for name in names] == pytest.approx(
        [728.2, 0.0397, 0.001383, 26, 567.4, 0.0354, 0.001975, 22], rel=0.02
    )


def test_history_and_a_kernels_record():
    for release, values in [("4.13", (80, 81)), ("4.8", (100, 101)), ("4.20", (120, 121))]:
        post(release, *values, conditions={"kernel": release})
    post("tuned", 500, conditions={"kernel": "4.8", "smt": "off"})
    found = json.loads(manage("history", "--test=t", "--format=json"))
    assert found["kernels"] == ["4.8", "4.13", "4.20"]
    assert sorted(p["n"] for p in found["points"] if p["kernel"] == "4.8") == [1, 2]
    assert found["points"][-1]["low"] < 120.5 < found["points"][-1]["high"]
    record = bouts(Kernel.objects.get(release="4.8"))
    assert {b["other"]: b["estimate"].verdict for b in record} == {
        "4.13": "better",
        "4.20": "worse",
    }


def test_the_button_queues_the_runs_that_would_settle_it(signed_in, box):
    launched = launch(plan(repetitions=2, variants=[{"name": name} for name in "abc"]))
    for i, run in enumerate(launched.runs.order_by("variant", "id")):
        run.measurements.create(test="t", metrics={"qps": [100, 104, 106, 110, 50, 51][i]})
    Run.objects.update(status="succeeded")
    more, client = compared("trial")["summary"][0]["more_runs"], signed_in()
    url = launched.experiment.get_absolute_url()
    assert client.get(url).text.count(f"Queue {more} more") == 1
    client.post(f"{url}repeat/", {"repetitions": more, "variant": ["b", "a"]})
    queued = Run.objects.filter(status="queued").values_list("variant__name", "repetition")
    assert set(queued) == {(name, 3 + i) for name in "ab" for i in range(more)}
