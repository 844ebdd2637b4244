import pytest
from django.core.management import CommandError

from benchsite.api import shifts as api
from runs.models import Experiment, Measurement, Run
from tests.helpers import manage, post, shared
from tests.nights import TESTS, gate, name_of, post_nights, shifts

pytestmark = pytest.mark.django_db

THREE = dict.fromkeys(TESTS[:3], 0.92)


def first_line(*arguments):
    return manage("shifts", "nightly", *arguments).splitlines()[0]


def kinds():
    return [warning["kind"] for warning in shifts()["warnings"]]


def test_a_loss_is_told_alike_in_words_markdown_and_json(client):
    post_nights(range(8))
    post_nights(range(8, 12), THREE)
    Experiment.objects.update(credit="the lab")
    sentence = "3 tests fell 8% between next-0007 and next-0008, and have not recovered."
    assert first_line() == sentence
    answer = shifts()
    api.Track.model_validate(answer)
    assert (answer["along"], answer["points"]) == ("kernel", list(map(name_of, range(12))))
    [shift] = answer["shifts"]
    assert (shift["before"], shift["after"], shift["state"]) == ("next-0007", "next-0008", "new")
    for cell, test in zip(shift["cells"], THREE, strict=True):
        assert (cell["test"], cell["threads"], cell["verdict"]) == (test, 8, "worse")
        assert 0.9 < cell["low"] < cell["ratio"] < cell["high"] < 0.94
        assert cell["recovered"] is False
    route = f"/api/v1/experiments/{Experiment.objects.get().pk}/shifts"
    assert client.get(f"{route}/?along=kernel").json() == answer
    for text in (client.get(f"{route}.md").text, manage("shifts", "nightly")):
        assert sentence in text and "published by the lab" in text


def test_the_gate_fails_until_every_test_has_recovered():
    post_nights(range(8))
    post_nights([8], THREE)
    assert gate() == 0 and "More points will tell" in manage("shifts", "nightly")
    post_nights(range(9, 12), THREE)
    assert gate() == 3
    post_nights(range(12, 16), {"read": 0.92})
    assert gate() == 3 and first_line().endswith("and 1 of them has not recovered.")
    post_nights(range(16, 20))
    assert gate() == 0 and first_line().endswith("and recovered at next-0016.")


def test_the_test_filter_narrows_the_shifts_and_the_gate():
    post_nights(range(8))
    post_nights(range(8, 12), THREE)
    [shift] = shifts("--tests=s*")["shifts"]
    assert [cell["test"] for cell in shift["cells"]] == ["scan"]
    assert (gate("--tests=s*"), gate("--tests=sort")) == (3, 0)


@pytest.mark.parametrize("fate", [{"excluded": "a backup ran"}, {"status": "failed"}])
def test_runs_that_do_not_count_make_no_shift_and_no_point(fate):
    post_nights(range(8))
    bad = post_nights(range(8, 14), THREE)
    Run.objects.filter(pk__in=[run.pk for run in bad]).update(**fate)
    answer = shifts()
    assert (answer["shifts"], len(answer["points"])) == ([], 8)
    assert 1 <= len(answer["warnings"]) <= 3


def test_a_rise_in_latency_is_a_loss_and_a_latency_of_zero_no_gain():
    post_nights(range(8), metric="latency_p95_ms")
    post_nights(range(8, 12), {"read": 1.2, "scan": 0}, metric="latency_p95_ms")
    assert first_line() == (
        "latency_p95_ms of read rose 20% between next-0007 and next-0008, and has not recovered."
    )
    assert kinds() == ["line_stopped", "zero_time"]


def test_a_fall_to_zero_is_a_loss():
    post_nights(range(8))
    post_nights(range(8, 12), {"read": 0})
    assert first_line().startswith("read fell to zero between next-0007 and next-0008")
    assert gate() == 3


def test_each_host_has_its_own_line():
    for host, speed in (("small", 1), ("large", 4)):
        post_nights(range(0, 16, speed % 2 + 1), dict.fromkeys(TESTS, speed), host=host)
    assert shifts()["shifts"] == []
    post_nights(range(16, 20), {"read": 0.8}, host="small")
    assert first_line().startswith("read on small fell 20% between next-0014 and next-0016")


def test_a_change_of_host_is_no_shift_and_is_warned_of():
    post_nights(range(6), host="old")
    post_nights(range(6, 12), THREE, host="new")
    assert (shifts()["shifts"], kinds()) == ([], ["line_changes"])


def test_a_shift_lists_rival_causes_and_links_to_its_commits():
    for night in range(12):
        labels = {"revision": f"{night * 7919 % 97:07x}f", "repository": "https://example.org/db"}
        labels |= {"kernel": "6.1", "compiler": "gcc 14" if night >= 8 else "gcc 13"}
        post_nights([night], THREE if night >= 8 else None, conditions=labels)
    [shift] = shifts()["shifts"]
    assert shift["rivals"] == [{"key": "compiler", "before": "gcc 13", "after": "gcc 14"}]
    assert shift["commits"].endswith(f"/db/compare/{shift['before']}...{shift['after']}")
    assert first_line().endswith("Also changed there: compiler from gcc 13 to gcc 14.")


def test_warnings_say_what_was_left_out_or_pooled():
    post_nights(range(6))
    post_nights([3], variant="patched")
    post("stray", 1000, experiment="nightly", host="box")
    Measurement.objects.filter(test="sort").update(remarks={"stall": "for 3 s"})
    assert kinds() == ["no_point", "only_names_differ", "stall"]
    assert "stall" not in str(shifts("--tests=read")["warnings"])


@pytest.mark.parametrize(
    ("argument", "problem"),
    [
        ("--along=kernal", "did you mean 'kernel'"),
        ("--along=host", "only 1 value"),
        ("--metric=tps", "has no metric 'tps'"),
        ("--tests=nothing", "no test matches"),
        ("--where=kernel=next-0001", "has no track"),
        ("--where=host=other", "no run has host=other"),
        ("--threshold=0", "threshold"),
    ],
)
def test_a_question_without_an_answer_is_refused(argument, problem):
    post_nights(range(3))
    with pytest.raises(CommandError, match=problem):
        shifts(argument)


def test_hashes_of_a_real_history_stand_in_the_order_of_their_runs():
    manage("import_results", shared("series/tigerbeetle.csv"), "--experiment=nightly")
    answer = shifts()
    places = [answer["points"].index(shift["after"]) for shift in answer["shifts"]]
    assert (answer["order"], len(answer["points"])) == ("start", 365)
    assert {15, 71} <= set(places) and 10 not in places
