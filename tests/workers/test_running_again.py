"""Repeating, profiling and retrying what was launched before."""

import pytest

from runs.errors import BadInput
from runs.models import Host, Plan, Run
from tests.helpers import manage, plan, post
from workers import notices
from workers.hosts import registry
from workers.plans import again
from workers.plans.launch import launch
from workers.plans.schema import read_toml
from workers.runner.execute import execute

A = {"name": "a"}
B = {"name": "b", "settings": {"sync_binlog": 0}}
CELL = {"test": "point-query", "threads": 1}
ONCE = {"repetitions": 1}


@pytest.fixture
def two(box):
    return Host.objects.create(name="two", kind="ssh", address="x", user="x", host_key="x")


def ran(status="succeeded", **changes):
    """Launches a plan, and ends its runs."""
    launched = launch(plan(**changes))
    launched.runs.update(status=status)
    return launched.experiment


def places(runs):
    return sorted((run.variant.name, run.host.name) for run in runs)


def rename(host, name):
    Host.objects.filter(pk=host.pk).update(name=name)


def test_variants_from_separate_launches_are_repeated_in_shared_rounds(box):
    ran(variants=[A])
    experiment = ran(variants=[B])

    runs = again.repeat(experiment, {"repetitions": 30})

    rounds = [runs[start].variant.name + runs[start + 1].variant.name for start in range(0, 60, 2)]
    assert set(rounds) == {"ab", "ba"}


def test_a_repeat_runs_variants_where_they_can_be_paired(two):
    ran(variants=[A, B])
    experiment = ran(variants=[B], hosts=["two"])

    runs = again.repeat(experiment, ONCE)

    assert places(runs) == [("a", "box"), ("b", "box")]
    assert runs.notes == ["b was left out on two, where none of the other variants has run."]
    alone = again.repeat(experiment, ONCE | {"variants": ["b"]})
    assert places(alone) == [("b", "box"), ("b", "two")]


def test_variants_with_a_host_each_keep_them(two):
    experiment = ran(variants=[A, B | {"hosts": ["two"]}])
    assert places(again.repeat(experiment, ONCE)) == [("a", "box"), ("b", "two")]


def test_a_host_that_was_given_up_is_not_taken_up_again(two):
    ran("cancelled", variants=[A, B])
    experiment = ran(variants=[A, B], hosts=["two"])
    assert places(again.repeat(experiment, ONCE)) == [("a", "two"), ("b", "two")]


def test_a_repeat_asks_for_all_that_the_first_launch_did_and_its_text_does_too(box):
    variant = B | {"env": {"LANG": ["C", "POSIX"]}, "workload": {"rows": 300}, "reuse_data": True}
    config = "[mysqld]\nsql_mode = ''\nmax_connections = 50"
    experiment = ran(variants=[A, variant], conditions={"rack": 4}, config=config)

    def asked(runs):
        by_variant = {}
        for run in runs:
            run.options.pop("first", None)  # which run is first is left to chance
            by_variant[run.variant.name] = (run.requested, run.options, run.variant.workload)
        return by_variant

    first = asked(experiment.runs.all())
    runs = again.repeat(experiment, ONCE)
    copy = launch(read_toml(runs[0].plan.text) | {"experiment": "copy"})

    assert len(first) == 3
    assert asked(runs) == first
    assert asked(copy.runs.all()) == first


def test_a_variant_repeated_alone_is_still_booted_like_its_rivals(two):
    facts = {"kernel": ["6.1", "6.6"], "boot_method": "grub"}
    Host.objects.filter(name="two").update(allowed=["reboot"], facts=facts)
    experiment = ran(variants=[A, {"name": "b", "kernel": "6.6"}], hosts=["two"])
    for _ in range(2):
        [run] = again.repeat(experiment, ONCE | {"variants": ["a"]})
        assert run.options["boot"] == "restart"


def test_a_variant_is_repeated_although_anothers_host_is_gone(two):
    experiment = ran(variants=[A, B | {"hosts": ["two"]}])
    registry.remove(two)

    assert places(again.repeat(experiment, ONCE | {"variants": ["a"]})) == [("a", "box")]
    assert "b was left out: the host two has been deleted" in manage("repeat", "trial", 1)
    with pytest.raises(BadInput, match="b cannot run again: the host two has been deleted"):
        again.repeat(experiment, ONCE | {"variants": ["a", "b"]})
    assert experiment.runs.count() == 4


def test_the_limit_on_runs_counts_only_the_chosen_variants(box):
    experiment = ran(variants=[{"name": str(number)} for number in range(100)])

    assert len(again.repeat(experiment, {"repetitions": 60, "variants": ["1", "2"]})) == 120
    with pytest.raises(BadInput, match="6,000 runs"):
        again.repeat(experiment, {"repetitions": 60})


def test_more_variants_than_one_plan_may_hold_are_repeated(box):
    ran(variants=[{"name": str(number)} for number in range(200)])
    experiment = ran(variants=[A])
    assert len(again.repeat(experiment, ONCE)) == 201


def test_a_plan_checks_only_the_variants_that_it_runs(box):
    post("imported", 1)
    variants = [A, B | {"hosts": ["gone"]}, {"name": "imported"}]
    assert places(launch(plan(variants=variants, only=["a"])).runs.all()) == [("a", "box")]


def test_a_renamed_host_and_client_are_followed(two, box):
    experiment = ran(hosts=["two"], client_host="box")
    first = experiment.runs.get()
    rename(two, "server")
    rename(box, "two")

    [repeated] = again.repeat(experiment, ONCE)
    [profiling] = again.profile(experiment, CELL)
    [relaunched] = launch(plan(hosts=["server"], client_host="two")).runs.all()

    for run in (repeated, profiling, relaunched):
        assert (run.host, run.client) == (two, box)
        assert run.requested == first.requested


@pytest.mark.slow
def test_a_repeat_of_an_unset_and_a_set_variable_runs_on_a_renamed_host(ssh_box):
    sizes = {"innodb_buffer_pool_size": ["default", "256M"]}
    experiment = ran("cancelled", variants=[], settings=sizes)
    rename(ssh_box, "renamed")

    for run in again.repeat(experiment, ONCE):
        execute(run.pk)

    succeeded = experiment.runs.filter(status="succeeded").order_by("variant")
    found = [int(run.observed["settings.innodb_buffer_pool_size"]) for run in succeeded]
    assert found == [128 * 2**20, 256 * 2**20]


def test_a_cell_is_profiled_in_the_variants_that_have_it(box, signed_in):
    experiment = ran(variants=[A, B | {"workload": {"threads": [2]}}])

    url = f"/api/v1/experiments/{experiment.pk}/profile/"
    answer = signed_in().post(url, CELL, "application/json").json()

    assert places(Run.objects.filter(pk__in=answer["runs"])) == [("a", "box")]
    assert answer["notes"] == ["b was left out: it has no point-query at 1 thread."]
    with pytest.raises(BadInput, match="a and b cannot run again: it has no scan at 1 thread"):
        again.profile(experiment, CELL | {"test": "scan"})


def test_the_end_of_retried_runs_is_announced(box):
    experiment = ran("failed")
    assert len(list(notices.due())) == 1

    [successor] = again.retry(experiment.runs.all())
    assert list(notices.due()) == []
    Run.objects.filter(pk=successor.pk).update(status="succeeded")

    assert len(list(notices.due())) == 1
    assert not Plan.objects.filter(announced=False).exists()


@pytest.mark.parametrize("uses_it", [{"hosts": ["box"]}, {"client_host": "box"}])
def test_a_retry_says_that_a_host_was_deleted(two, box, uses_it):
    experiment = ran("failed", hosts=["two"], variants=[A, B | uses_it])
    registry.remove(box)

    said = manage("retry", "trial")

    assert "Queued 1 run." in said
    assert "1 run could not be retried: the host box has been deleted." in said
    with pytest.raises(BadInput, match="the host box has been deleted"):
        again.retry(experiment.runs.all())
