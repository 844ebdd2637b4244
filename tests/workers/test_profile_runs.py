"""Runs that only take profiles."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from runs import profiles
from runs.models import Experiment, Run
from runs.results import Cell
from tests.helpers import manage, plan, post
from tests.servers import program
from workers.plans import again
from workers.plans.launch import launch
from workers.runner.execute import execute

CELL = {"test": "point-query", "threads": 1}


def test_profiling_uses_up_no_repetition(box, client):
    experiment = launch(plan()).experiment
    again.profile(experiment, CELL)
    [profiling] = again.profile(experiment, CELL)
    [repeated] = again.repeat(experiment, {"repetitions": 1})

    assert repeated.repetition == 2
    assert [run.repetition for run in experiment.runs.measuring().order_by("id")] == [1, 2]
    assert client.get(f"/api/v1/runs/{profiling.pk}/").json()["repetition"] == 0
    Run.objects.update(status="succeeded")
    for url in (profiling.get_absolute_url(), box.get_absolute_url()):
        text = client.get(url).text
        assert "a (profiles)" in text
        assert "a #0" not in text


def test_a_retried_profile_uses_up_no_repetition(box):
    experiment = launch(plan()).experiment
    [profiling] = again.profile(experiment, CELL)
    Run.objects.filter(pk=profiling.pk).update(status="failed")

    [successor] = again.retry(experiment.runs.all())

    assert successor.repetition == 0
    assert successor.profiles_only


def test_a_run_fails_if_it_takes_none_of_the_profiles_that_it_is_for(transactional_db, sshd):
    program("sysbench", "sysbench")
    manage("add_host", "box", *sshd.add_host_arguments)
    workload = {
        "name": "sysbench-fileio",
        "tests": ["rndrd"],
        "threads": [1],
        "size_mib": 4,
        "seconds": 1,
    }
    experiment = launch(plan() | {"workload": workload}).experiment
    manage("cancel", "trial")
    [run] = again.profile(experiment, {"test": "fileio-rndrd", "threads": 1, "profiles": ["heap"]})

    execute(run.pk)

    run.refresh_from_db()
    assert run.status == "failed"
    assert "Heap profiles are taken of MariaDB and MySQL" in run.cause
    assert sshd.leftovers() == []


def test_the_last_profile_that_was_taken_is_printed(db):
    first, second = post("a", 1, 2)
    profiles.store(first, Cell("t", 1), "cpu", {"main;work": 5})
    profiles.store(second, Cell("t", 1), "cpu", {}, note="The host has no perf.")
    printed = manage("profile", "trial", "--test=t", "--threads=1", "--variant=a", "--print")
    assert printed == "main;work 5\n"


@pytest.mark.slow
@pytest.mark.on_both
def test_the_first_releases_profile_runs_are_told_apart(transactional_db):
    first_release = [("runs", "0001_initial")]
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    models = executor.migrate(first_release).apps.get_app_config("runs")
    experiment = models.get_model("Experiment").objects.create(name="old")
    host = models.get_model("Host").objects.create(name="box")
    variant = experiment.variants.create(name="a")
    profiling = {"profiles": ["cpu"], "profile_only": ["point-query", 1]}
    for repetition, options in enumerate([{"profiles": ["cpu"]}, profiling, profiling], 1):
        experiment.runs.create(
            variant=variant, host=host, repetition=repetition, options=options, status="succeeded"
        )

    MigrationExecutor(connection).migrate(latest)

    runs = Experiment.named("old").runs.order_by("id")
    assert [run.profiles_only for run in runs] == [False, True, True]
    assert [run.repetition for run in runs] == [1, 0, 0]
