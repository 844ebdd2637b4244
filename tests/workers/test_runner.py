"""Real runs over a real sshd, driven from this process."""

import os
import platform
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import IntegrityError, connection
from django.db.models.functions import Now

from runs.models import Host, Reservation, Run
from runs.workloads.sysbench_oltp import TESTS
from tests.helpers import manage, plan, run_plan
from tests.servers import IS_ROOT, UNPRIVILEGED, Sshd, processes_naming, until
from workers.errors import LeaseLost
from workers.hosts import registry
from workers.lease import Lease
from workers.plans.launch import cancel, launch
from workers.runner.bench import Bench
from workers.runner.execute import execute
from workers.runner.restore import restore_again

pytestmark = pytest.mark.django_db(transaction=True)

QUERIES_PER_EVENT = {"read-only": 16, "read-write": 20, "delete": 4}


@pytest.fixture
def in_background():
    def work(run_id):
        try:
            execute(run_id)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:

        def start(data):
            run = launch(data).runs.earliest("id")
            return run, pool.submit(work, run.pk)

        yield start
        cancel(Run.objects.all())


def measuring(sshd, threads):
    """The process id of sysbench, once it runs with this many threads."""

    wanted = f"sysbench .*--threads={threads} --events"

    def found():
        running = processes_naming(sshd.work_dir).items()
        return [pid for pid, text in running if re.match(wanted, text)]

    return until(found)[0]


@pytest.mark.slow
def test_all_16_tests_run_as_a_user_who_is_not_root(tools):
    with Sshd(UNPRIVILEGED) as sshd:
        manage("add_host", "box", *sshd.add_host_arguments)
        [run] = run_plan(plan({"tests": list(TESTS), "rows": 1000}))
        assert (run.status, run.error, sshd.leftovers()) == ("succeeded", "", [])
    assert not run.host.facts["root"]
    cells = list(run.measurements.all())
    assert [cell.test for cell in cells] == list(TESTS)
    for cell in cells:
        queries = QUERIES_PER_EVENT.get(cell.test.split()[0].removesuffix(".pre"), 1)
        assert cell.metrics["qps"] == pytest.approx(queries * cell.metrics["tps"], rel=0.01)
        assert "--rand-type=uniform" in cell.output.raw


def test_a_run_records_its_conditions_and_leaves_the_warm_up_out(ssh_box):
    options = {"seconds": 3, "warmup_seconds": 2}
    [run] = run_plan(plan(options, settings={"innodb-buffer-pool-size": "256M"}))
    assert run.requested == {"database": "mariadb", "settings.innodb_buffer_pool_size": "256M"}
    assert run.observed["settings.innodb_buffer_pool_size"] == str(256 * 2**20)
    assert run.observed["settings.skip_networking"] == "ON"
    assert run.kernel.release == run.observed["kernel"] == platform.release()
    assert run.mount_options.filesystem == run.observed["filesystem"]
    cell = run.measurements.get()
    assert round(cell.metrics["elapsed_s"]) == 3
    assert cell.output.series["second"][:2] == [1, 2]


@pytest.mark.skipif(not IS_ROOT, reason="needs root, to act as another user")
def test_another_user_cannot_reach_the_database(ssh_box, sshd, in_background):
    sshd.folder.chmod(0o755)
    run, _ = in_background(plan({"seconds": 600}))
    measuring(sshd, 1)
    run.refresh_from_db()
    query = ["mariadb", "--no-defaults", "-uroot", f"--socket={run.folder}/db.sock", "-e", "DO 1"]
    assert subprocess.run(query).returncode == 0
    theirs = subprocess.run(query, user=UNPRIVILEGED, capture_output=True, text=True)
    assert "Can't connect" in theirs.stderr and "(13)" in theirs.stderr


def test_this_machine_needs_no_ssh(tools):
    [run] = run_plan(plan(hosts=[registry.THIS_MACHINE]))
    assert (run.status, run.measurements.count()) == ("succeeded", 1)
    assert not Path(run.folder).exists()


def test_cancel_ends_the_processes_and_keeps_finished_cells(ssh_box, sshd, in_background):
    options = {"tests": ["point-query", "insert"], "insert_seconds": 600}
    run, work = in_background(plan(options, repetitions=2))
    until(lambda: any("oltp_insert" in c for c in processes_naming(sshd.work_dir).values()))
    assert cancel(Run.objects.all()) == 2
    work.result(30)
    assert {each.status for each in Run.objects.all()} == {"cancelled"}
    assert [cell.test for cell in run.measurements.all()] == ["point-query"]
    assert sshd.leftovers() == [] and not Reservation.objects.exists()


def test_a_crashed_server_fails_the_run_in_the_tools_words(ssh_box, sshd, in_background):
    run, work = in_background(plan({"threads": [1, 2], "seconds": 3}))
    measuring(sshd, 2)
    run.refresh_from_db()
    os.kill(int(Path(run.folder, "db.pid").read_text()), signal.SIGKILL)
    work.result(60)
    run.refresh_from_db()
    assert run.status == "failed"
    assert "FATAL" in run.error and "The database server ended with status 137" in run.error
    assert [cell.threads for cell in run.measurements.all()] == [1]
    assert sshd.leftovers() == []


def test_a_dropped_connection_does_not_restart_the_step(ssh_box, sshd, in_background):
    run, work = in_background(plan({"seconds": 4}))
    seen = {measuring(sshd, 1)}
    sshd.drop_connections()
    while not work.done():
        running = processes_naming(sshd.work_dir).items()
        seen |= {pid for pid, text in running if re.match("sysbench .*--events", text)}
        time.sleep(0.2)
    run.refresh_from_db()
    assert (run.status, len(seen)) == ("succeeded", 1)


def test_a_host_that_cannot_be_tidied_is_held(ssh_box, sshd, in_background, settings):
    settings.RECONNECT_SECONDS = 1
    run, work = in_background(plan({"seconds": 3}, repetitions=2))
    measuring(sshd, 1)
    sshd.drop_connections()
    sshd.stop()
    work.result(60)
    held, waiting = Reservation.objects.get(), Run.objects.get(repetition=2)
    assert "Cannot connect" in held.problem
    assert Lease.claim(waiting.pk) is None

    sshd.start()
    restore_again(ssh_box)
    execute(run.pk)
    assert not Reservation.objects.exists() and sshd.leftovers() == []
    assert Run.objects.get(pk=run.pk).status == "failed"


def test_a_setting_that_the_server_clamps_fails_before_measuring(ssh_box):
    [run] = run_plan(plan(settings={"innodb_io_capacity": 1}))
    assert run.status == "failed" and not run.measurements.exists()
    assert "settings.innodb_io_capacity: asked for 1, found 100" in run.error


def test_a_late_worker_can_touch_neither_database_nor_host(ssh_box, sshd):
    run = launch(plan()).runs.get()
    late = Lease.claim(run.pk)
    assert Lease.claim(run.pk) is None  # a message delivered twice
    bench = Bench(late)
    bench.attach()
    Run.objects.update(lease_until=Now())
    time.sleep(0.01)
    Bench(Lease.claim(run.pk)).attach()
    with pytest.raises(LeaseLost):
        late.write("too late")
    with pytest.raises(LeaseLost):
        bench.shell.run("touch", f"{sshd.work_dir}/late")
    assert not run.log.exists() and not Path(sshd.work_dir, "late").exists()


def test_the_database_allows_one_run_per_host(box):
    first, second = launch(plan(repetitions=2)).runs.all()
    Reservation.objects.create(host=box, run=first)
    with pytest.raises(IntegrityError):
        Reservation.objects.create(host=Host.objects.get(), run=second)
