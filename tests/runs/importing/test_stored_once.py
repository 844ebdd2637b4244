"""What is stored already adds nothing, and what is new is never taken for it."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import permutations

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.errors import BadInput
from runs.importing.files import import_files, read_files, store_files, undo
from runs.importing.unpacking import File
from runs.models import Experiment, Import, Measurement, Run
from tests.helpers import plan, post
from tests.servers import FIXTURES
from workers.plans import again
from workers.plans.launch import launch

pytestmark = pytest.mark.django_db

TABLE = "test,threads,old,new\npq,8,1000,970\nupd,8,500,520\n"
FIRST_RUN = "readrandom   :       4.123 micros/op 242541 ops/sec;\n"
SECOND_RUN = "readrandom   :       4.200 micros/op 238095 ops/sec;\n"


def load(*texts, experiment="e", **labels):
    files = [File(f"file{number}", text.encode()) for number, text in enumerate(texts, 1)]
    return store_files(read_files(files, labels | {"experiment": experiment}))


def added(*texts, **labels):
    return sum(stored.measurements for stored in load(*texts, **labels).stored)


def values(metric="qps"):
    return sorted(measurement.metrics[metric] for measurement in Measurement.objects.all())


def db_bench_log(rates):
    return "".join(f"readrandom   :       4.000 micros/op {rate} ops/sec;\n" for rate in rates)


def test_a_grown_table_adds_its_new_rows_and_lists_the_others():
    load(TABLE)
    report = load(TABLE + "ins,8,300,301\n")
    assert values() == [300, 301, 500, 520, 970, 1000]
    assert Run.objects.count() == 2
    assert "pq at 8 threads of old (line 2)" in report.warnings[-1]
    listed = report.files[0].as_json()["already_stored"]
    assert len(listed) == 4
    assert listed[3] == {"where": "line 3", "variant": "new", "test": "upd", "threads": 8}


def test_a_grown_log_adds_its_new_run():
    load(FIRST_RUN)
    assert added(FIRST_RUN + SECOND_RUN) == 1


def test_a_log_and_its_grown_copy_in_one_import_count_once():
    assert added(FIRST_RUN, FIRST_RUN + SECOND_RUN, SECOND_RUN) == 2


def test_some_of_a_blog_posts_tables_pasted_again_add_nothing():
    blocks = [f"test{n}\n1 8 concurrency\n{n}01 {n}02 on\n{n}03 {n}04 off\n" for n in range(1, 5)]
    assert added("\n".join(blocks)) == 16
    assert added("\n".join(blocks[1:3])) == 0


@pytest.mark.parametrize("text", [TABLE, (FIXTURES / "sysbench-oltp.txt").read_text()])
@pytest.mark.parametrize("label", [{"host": "box"}, {"kernel": "6.1"}])
def test_a_label_that_was_forgotten_makes_nothing_new(text, label):
    load(text, variant="a")
    assert added(text, variant="a", **label) == 0


def test_equal_runs_in_one_file_are_repetitions():
    assert added(FIRST_RUN * 2) == 2
    assert added(FIRST_RUN * 2) == 0
    assert added(FIRST_RUN * 3) == 1


def test_an_equal_value_from_a_second_host_is_stored_for_that_host():
    header = "variant,host,test,qps\n"
    load(header + "a,one,t,100\n")
    load(header + "a,two,t,100\na,one,t,100\n")
    assert sorted(Run.objects.values_list("host__name", flat=True)) == ["one", "two"]


@pytest.mark.parametrize(
    "column, first, second",
    [
        ("repetition", "1", "2"),
        ("repetition", "", "2"),
        ("started_at", "2026-01-01 10:00", "2026-01-02 10:00"),
        ("started_at", "", "2026-01-02 10:00"),
        ("kernel", "6.1", "6.2"),
    ],
)
def test_an_equal_value_that_is_said_to_be_another_run_is_stored(column, first, second):
    header = f"variant,{column},test,metric,value\n"
    load(f"{header}a,{first},t,qps,100\n")
    assert added(f"{header}a,{second},t,qps,100\n") == 1
    assert added(f"{header}a,{first},t,qps,100\na,{second},t,qps,100\n") == 0


def test_a_repetition_that_is_set_is_stored_once():
    load(FIRST_RUN)
    assert added(FIRST_RUN, repetition="7") == 1
    assert added(FIRST_RUN, repetition="7", host="box") == 0


def test_an_equal_value_of_another_variant_is_stored():
    load(FIRST_RUN, variant="a")
    assert added(FIRST_RUN, variant="b") == 1


@pytest.mark.parametrize("value", [100.5, 1.2345678901234567e18, 1e20])
def test_a_posted_value_is_not_imported_again(value):
    post("a", value, experiment="e")
    assert added(f"variant,test,threads,metric,value\na,t,1,qps,{value!r}\n") == 0


def test_a_table_that_gained_a_metric_completes_its_measurement():
    table = "variant,test,metric,value\na,t,qps,100\n"
    grown = table + "a,t,latency_avg_ms,5\n"
    load(table)
    [completion] = load(grown).stored
    assert Measurement.objects.get().metrics == {"qps": 100, "latency_avg_ms": 5}
    assert Experiment.objects.get().metrics == ["qps", "latency_avg_ms"]
    assert load(table, grown).stored == []

    undo(completion.imported)
    assert Measurement.objects.get().metrics == {"qps": 100}
    assert Experiment.objects.get().metrics == ["qps"]


def test_runs_that_agree_in_only_one_metric_are_both_stored():
    header = "variant,test,qps,latency_avg_ms\n"
    assert added("variant,test,qps\na,t,100\n", header + "a,t,100,5\n", header + "a,t,100,6\n") == 2
    assert values("latency_avg_ms") == [5, 6]


def test_what_was_undone_is_imported_again():
    log = (FIXTURES / "sysbench-oltp.txt").read_text()
    grown = log + log.replace("9586.29", "9000.00")
    load(log)
    load(grown)
    undo(Import.objects.first())
    assert added(grown) == 1
    assert values() == [9000, 9586.29]


@settings(max_examples=20)
@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=5), min_size=1, max_size=4))
def test_a_value_is_stored_as_often_as_any_one_file_has_it(logs):
    expected = Counter()
    with transaction.atomic():
        for number, rates in enumerate(logs):
            load(db_bench_log(rates), host=f"host{number % 2}")
            expected |= Counter(rates)
        assert Counter(values("ops_per_s")) == expected
        transaction.set_rollback(True)


def test_a_longer_log_takes_no_more_queries_to_recognise():
    def queries(runs):
        log = db_bench_log(range(1, runs + 1))
        load(log, experiment=f"e{runs}")
        with CaptureQueriesContext(connection) as captured:
            assert added(log + FIRST_RUN.replace("readrandom", "fillseq"), experiment=f"e{runs}")
        return len(captured)

    assert queries(60) == queries(3)


@pytest.mark.parametrize("names", [["a"], ["a", "b"], ["default", "tuned"]])
def test_a_log_without_a_variant_joins_none_that_was_named(names):
    for name in names:
        load(FIRST_RUN, variant=name)
    with pytest.raises(BadInput, match=f"file1 .*names no variant.*'{names[0]}'"):
        load(SECOND_RUN)
    assert Run.objects.count() == len(names)


def test_conditions_that_fit_two_variants_choose_neither():
    load(FIRST_RUN, variant="a", kernel="6.1")
    load(FIRST_RUN, variant="b", kernel="6.1")
    with pytest.raises(BadInput, match="names no variant"):
        load(SECOND_RUN, kernel="6.1")


def test_conditions_that_fit_one_variant_choose_it():
    table = "boot_params,test,metric,value\n,t,qps,100\npti=off,t,qps,110\n"
    load(table)
    [stored] = load(table + ",u,qps,50\n").stored
    assert stored.variants == ["default"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("column", ["host", "kernel", "filesystem", "metric"])
def test_two_imports_make_the_same_new_names_in_opposite_order(column):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one writer at a time")
    both_have_one = threading.Barrier(2)

    def wait_after_a_new_name(execute, sql, parameters, *more):
        result = execute(sql, parameters, *more)
        if sql.startswith("INSERT") and 'runs_variant"' not in sql and 'runs_run"' not in sql:
            with suppress(threading.BrokenBarrierError):
                both_have_one.wait(0.5)
        return result

    def table(name):
        row = {"variant": name, "test": "t", "metric": "joy", "value": "1", "unit": "J"}
        row |= {"direction": "higher", column: name}
        return f"{','.join(row)}\n{','.join(row.values())}\n"

    def import_in_order(names):
        try:
            with connection.execute_wrapper(wait_after_a_new_name):
                return added(*map(table, names), experiment=names)
        finally:
            connection.close()

    load(table("z"))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(import_in_order, ["xy", "yx"])) == [2, 2]


def test_a_new_revision_is_placed_without_reading_each_earlier_run():
    def queries(revisions):
        header = "variant,revision,test,metric,value\n"
        rows = "".join(f"a,r{number},t,qps,5\n" for number in range(revisions))
        load(header + rows, experiment=f"e{revisions}")
        with CaptureQueriesContext(connection) as captured:
            assert added(f"{header}{rows}a,next,t,qps,5\n", experiment=f"e{revisions}") == 1
        return len(captured)

    assert queries(60) == queries(3)
    assert Run.objects.latest("id").repetition == 4


def test_a_value_that_a_spreadsheet_has_shortened_is_not_imported_again(signed_in, tmp_path):
    [run] = post("a", 0.1 + 0.2, experiment="e")
    export = signed_in().get(f"/api/v1/experiments/{run.experiment_id}/export.xlsx")
    (tmp_path / "e.xlsx").write_bytes(export.getvalue())
    assert import_files([tmp_path / "e.xlsx"], overrides={"host": "box"}).stored == []


def sql_bench_log(*seconds):
    tests = zip(["connect", "insert", "select"], seconds, strict=False)
    return "".join(f"{test}: Total time: {time} wallclock secs\n" for test, time in tests)


def seconds_of(test):
    stored = Measurement.objects.filter(test=test)
    return [measurement.metrics["elapsed_s"] for measurement in stored]


def test_a_new_run_is_stored_whole_though_some_of_its_tests_took_as_long():
    first = sql_bench_log(3, 50, 20)
    second = sql_bench_log(3, 52, 20)
    third = sql_bench_log(3, 51, 21)
    assert added(first, second) == 6
    assert added(third + second + first) == 3
    assert added(first + second + third) == 0
    assert seconds_of("connect") == [3, 3, 3]
    assert seconds_of("select") == [20, 20, 21]


def test_a_run_that_was_imported_half_way_gains_only_its_other_tests():
    first = sql_bench_log(3, 50, 20)
    load(first + sql_bench_log(3, 52))
    assert added(first + sql_bench_log(3, 52, 21)) == 1


def test_metrics_that_were_imported_apart_are_not_doubled_by_a_table_of_both():
    load("variant,test,qps\na,t,100\n")
    load("variant,test,latency_avg_ms\na,t,5\n")
    assert load("variant,test,qps,latency_avg_ms\na,t,100,5\n").stored == []

    load("variant,test,qps,latency_avg_ms,tps\na,t,100,5,7\n")
    stored = [measurement.metrics for measurement in Measurement.objects.all()]
    assert stored == [{"qps": 100, "tps": 7}, {"latency_avg_ms": 5}]


@pytest.mark.parametrize(
    "order", list(permutations(["qps", "tps", "latency_avg_ms"])), ids="-".join
)
def test_an_undo_removes_only_the_metrics_that_its_import_stored(order):
    table = "variant,test,metric,value\n"
    imports = {}
    for metric in ("qps", "tps", "latency_avg_ms"):
        table += f"a,t,{metric},5\n"
        imports[metric] = load(table).stored[0].imported.pk
    for metric in order:
        assert Measurement.objects.get().metrics.keys() == imports.keys()
        undo(Import.objects.get(pk=imports.pop(metric)))
    assert not Experiment.objects.exists()


def test_no_import_refers_to_a_measurement_that_was_undone():
    """A restored site gives the id of such a measurement to a new one."""
    load(FIRST_RUN, variant="a")
    [log] = load((FIXTURES / "sysbench-oltp.txt").read_text(), variant="b").stored
    load((FIXTURES / "vmstat.txt").read_text(), variant="b")
    undo(log.imported)
    assert Import.objects.last().attached == []


@pytest.mark.parametrize("label", [{"host": "box"}, {"kernel": "6.1"}])
def test_telemetry_follows_its_log_when_a_label_is_added(label):
    log, vmstat, iostat = (
        (FIXTURES / f"{tool}.txt").read_text() for tool in ("sysbench-oltp", "vmstat", "iostat")
    )
    load(log, vmstat, variant="a")
    assert load(log, vmstat, variant="a", **label).stored == []
    load(log, vmstat, iostat, variant="a", **label)
    assert {"vmstat", "iostat"} <= Measurement.objects.get().output.telemetry.keys()


def test_a_run_that_only_took_profiles_is_no_repetition(box):
    experiment = launch(plan(experiment="e")).experiment
    again.profile(experiment, {"test": "point-query", "threads": 1})
    with transaction.atomic():
        assert added(FIRST_RUN, variant="a", host="box", repetition="0") == 1
        transaction.set_rollback(True)
    posted = post("a", 5, 5, experiment="e", host="box", repetition=0)
    assert posted[0] == posted[1]
    assert not posted[0].profiles_only


@pytest.mark.parametrize("repetition", ["", "1"])
def test_a_table_with_a_start_time_on_each_row_is_stored_once(repetition):
    header = "variant,repetition,started_at,test,qps\n"
    first_night = f"a,{repetition},2026-01-01 10:00,t,100\na,{repetition},2026-01-01 10:05,u,50\n"
    second_night = "a,,2026-01-02 10:00,t,100\na,,2026-01-02 10:05,u,50\n"
    assert added(header + first_night) == 2
    assert added(header + first_night) == 0
    assert added(header + first_night, header + second_night) == 2
    assert added(header + first_night + second_night) == 0
    assert Run.objects.count() == 2


def test_a_row_with_a_start_time_joins_no_stored_run_that_has_another():
    header = "variant,started_at,test,qps\n"
    load(header + "a,2026-01-01 10:00,t,100\n")
    assert added(header + "a,2026-02-01 10:00,u,50\n") == 1
    assert added(header + "a,2026-02-01 10:00,u,50\n") == 0


NIGHT = "variant,started_at,test,qps\na,{0} 10:00,t,100\na,{0} 10:05,u,50\n"


def test_two_copies_of_a_table_with_start_times_add_nothing():
    table = NIGHT.format("2026-01-01")
    assert added(table, table + "\n") == 2
    assert added(table, table + "\n") == 0


def test_a_new_night_with_equal_values_is_stored_though_it_stands_first_in_the_table():
    load(NIGHT.format("2026-01-01"))
    assert added(NIGHT.format("2026-01-02") + NIGHT.format("2026-01-01")) == 2
    assert added(NIGHT.format("2026-01-02") + NIGHT.format("2026-01-01")) == 0
    assert sorted(run.started_at.day for run in Run.objects.all()) == [1, 2]
    assert [run.measurements.count() for run in Run.objects.all()] == [2, 2]


def test_a_table_whose_first_row_has_no_start_time_is_stored_once():
    table = "variant,started_at,test,qps\na,,t,100\na,2026-01-01 10:05,u,50\n"
    assert added(table) == 2
    assert added(table) == 0
