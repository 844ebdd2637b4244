"""A track across experiments: the history page, `history --shifts` and their routes."""

import html
import json
import re

import pytest

from runs.importing.posted import store_posted
from tests import reading
from tests.helpers import manage
from tests.nights import body_of, name_of

pytestmark = pytest.mark.django_db

LOSS = {"read": 0.92, "scan": 0.92}


def post_an_experiment_each_night(conditions_of=lambda night: {}):
    for night in range(12):
        body = body_of(night, LOSS if night >= 8 else None, conditions=conditions_of(night))
        store_posted(body | {"experiment": f"night {night}"})


def shifts(*arguments):
    return json.loads(manage("history", "--shifts", "--format=json", *arguments))


def test_a_loss_between_experiments_is_told_alike_everywhere(client):
    post_an_experiment_each_night()
    answer = shifts("--test=*")
    [shift] = answer["shifts"]
    sentence = "2 tests fell 8% between next-0007 and next-0008, and have not recovered."
    assert shift["summary"] == sentence
    assert client.get("/api/v1/history/shifts/?test=*").json() == answer
    assert manage("history", "--shifts", "--test=*").startswith(sentence)
    page = client.get("/history/?test=*").text
    assert sentence in reading.words(page)

    sides = html.unescape(re.search(r'href="(/compare/\?[^"]*)"', page)[1])
    cells = client.get(f"/api/v1{sides}").json()["cells"]
    ratios = {cell["test"]: round(cell["ratio"], 1) for cell in cells}
    assert ratios == {"read": 0.9, "scan": 0.9, "write": 1, "load": 1, "sort": 1}


def test_one_test_opens_on_the_values_of_its_history(client):
    post_an_experiment_each_night()
    points = client.get("/api/v1/history/?test=read").json()["points"]
    drawn = reading.points(client.get("/history/?test=read").text)
    measured = {point["tick"]: point["y"] for point in drawn if point["series"] == "box"}
    assert measured == {point["kernel"]: point["mean"] for point in points}
    assert list(measured) == list(map(name_of, range(12)))


@pytest.mark.parametrize("along", ["kernel", "revision"])
def test_a_revision_and_the_kernel_that_it_builds_split_no_line(along):
    post_an_experiment_each_night(lambda night: {"revision": f"{99 - night}abcdef"})
    [shift] = shifts("--test=read", f"--along={along}")["shifts"]
    assert shift["after"] == {"kernel": "next-0008", "revision": "91abcdef"}[along]
    assert [rival["key"] for rival in shift["rivals"]] == list({"kernel", "revision"} - {along})


def test_another_condition_that_changes_with_the_experiment_splits_the_line():
    post_an_experiment_each_night(lambda night: {"filesystem": "xfs" if night < 8 else "ext4"})
    assert shifts("--test=*")["shifts"] == []


def test_any_condition_can_be_followed_in_its_own_order(client):
    for version in ("10.11", "10.2", "10.4"):
        body = body_of(0, experiment=f"release {version}")
        store_posted(body | {"conditions": {"version": version}})
    answer = json.loads(manage("history", "--test=read", "--along=version", "--format=json"))
    assert (answer["along"], answer["kernels"]) == ("version", ["10.2", "10.4", "10.11"])
    assert {point["line"] for point in answer["points"]} == {"box"}
    page = client.get("/history/?test=read&along=version").text
    assert "In only 3 points, even a large one can pass for noise" in page


@pytest.mark.parametrize("along", ["host", "variant", "workload.rows", "nothing", 'a"b', "0"])
def test_no_condition_gives_a_server_error(client, along):
    post_an_experiment_each_night()
    expected = 200 if along in ("host", "variant") else 400
    for path in ("/api/v1/history/", "/api/v1/history/shifts/"):
        assert client.get(path, {"test": "read", "along": along}).status_code == expected
    assert client.get("/history/", {"test": "*", "along": along}).status_code == expected
