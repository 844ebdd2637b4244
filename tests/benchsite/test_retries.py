"""A write is carried out once, however its request was addressed, repeated or cut short."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.db import connection
from django.test import Client

from benchsite.models import Answer
from runs.models import Experiment, Run
from tests.helpers import manage, plan


def posted_run(experiment):
    cell = {"test": "t", "metrics": {"qps": 1}}
    return {"experiment": experiment, "variant": "a", "measurements": [cell]}


def launched_plan(experiment):
    return plan(experiment=experiment)


ROUTES = [("runs/", posted_run), ("experiments/", launched_plan)]


@pytest.fixture
def script(db):
    return Client(headers={"Authorization": f"Token {manage('create_token', 'ci').strip()}"})


def send(script, route, body):
    headers = {"Idempotency-Key": body["experiment"]}
    return script.post(f"/api/v1/{route}", body, "application/json", headers=headers)


def killed_at_statement(number, request):
    """Makes the request in a process that dies at that SQL statement. Returns whether it did."""
    statements = count(1)

    def die(execute, *arguments):
        if next(statements) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(*arguments)

    def serve():
        with connection.execute_wrapper(die):
            request()

    connection.close()  # a child must not share it
    child = multiprocessing.get_context("fork").Process(target=serve)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


@pytest.mark.slow
@pytest.mark.on_both
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("route, body_for", ROUTES)
def test_a_retry_stores_once_wherever_the_server_died(script, box, route, body_for):
    send(script, route, body_for("first"))  # imports what the children need
    for number in count(1):
        body = body_for(f"killed at {number}")
        died = killed_at_statement(number, lambda body=body: send(script, route, body))
        retried = send(script, route, body)
        assert retried.status_code == 201, (number, retried.json())
        assert Run.objects.filter(experiment__name=body["experiment"]).count() == 1
        if not died:
            break
    assert number > 10


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("route, body_for", ROUTES)
def test_a_retry_that_overtakes_the_first_request_gets_the_same_answer(
    script, box, route, body_for
):
    together = threading.Barrier(4)

    def request(_):
        together.wait()
        try:
            return send(script, route, body_for("e"))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(request, range(4)))
    assert [response.status_code for response in responses] == [201] * 4
    assert len({response.content for response in responses}) == 1
    assert Run.objects.count() == 1


def test_a_key_that_the_first_release_left_unanswered_is_free_again(script):
    send(script, "runs/", posted_run("e"))
    Experiment.objects.get().remove()
    Answer.objects.update(status=None, body=b"")
    assert send(script, "runs/", posted_run("e")).status_code == 201


def test_a_repetition_that_is_stored_already_is_answered_under_a_new_key(script):
    body = posted_run("e") | {"repetition": 1}
    script.post("/api/v1/runs/", body, "application/json")
    assert send(script, "runs/", body).status_code == 200
    assert Answer.objects.get().status == 200


def test_a_write_without_the_last_slash_is_carried_out(script):
    stored = script.post("/api/v1/runs", posted_run("e"), "application/json")
    assert stored.status_code == 201
    script.patch(f"/api/v1/runs/{stored.json()['id']}", {"notes": "hot"}, "application/json")
    assert Run.objects.get().notes == "hot"
    assert script.delete(f"/api/v1/experiments/{stored.json()['experiment']}").status_code == 204
    assert script.get("/api/v1/runs").status_code == 301
    assert script.post("/api/v1/nothing", {}, "application/json").status_code == 404


def test_a_write_that_is_sent_on_to_https_stays_a_write(settings):
    settings.SECURE_SSL_REDIRECT = True
    assert Client().post("/api/v1/runs/", posted_run("e"), "application/json").status_code == 308
