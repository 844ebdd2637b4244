"""Triage, and the notices of shifts. A worker's look is made in this thread."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.utils import timezone

from benchsite.access import Role
from benchsite.api import shifts as api
from runs import studies
from runs.importing.posted import store_posted
from runs.models import Event, Experiment, Triage, Watch
from runs.tracks import watching
from tests.helpers import manage, plan
from tests.nights import TESTS, body_of, gate, post_nights, shifts
from workers import notices
from workers.plans.launch import launch

pytestmark = pytest.mark.django_db

LOSS = {"read": 0.92, "scan": 0.92}


def told():
    return [notice["kind"] for notice in notices.about_shifts()]


def night_by_night(nights, factors=None):
    kinds = []
    for night in nights:
        post_nights([night], factors)
        kinds += told()
    return kinds


def a_loss_at_night_8():
    post_nights(range(8))
    return post_nights(range(8, 12), LOSS)


def states():
    return {shift["after"]: shift["state"] for shift in shifts()["shifts"]}


def accept(point="next-0008", *more):
    return manage("triage", "nightly", point, "--state=accepted", *more)


def import_nights(tmp_path, nights, factors_at):
    rows = ["kernel,host,test,threads,metric,value"]
    for night in nights:
        body = body_of(night, factors_at(night))
        for cell in body["measurements"]:
            rows.append(f"{body['variant']},box,{cell['test']},8,qps,{cell['metrics']['qps']}")
    (tmp_path / "nights.csv").write_text("\n".join(rows))
    manage("import_results", tmp_path / "nights.csv", "--experiment=nightly")


@pytest.mark.on_both
def test_a_loss_and_its_recovery_each_send_one_notice():
    assert night_by_night(range(8)) == []
    assert night_by_night(range(8, 13), LOSS) == ["shift"]
    assert Triage.objects.open().count() == 1
    assert night_by_night(range(13, 18)) == ["recovery"]
    assert not Triage.objects.open() and not Watch.objects.behind()


def test_a_recovery_beyond_the_old_level_is_one_notice():
    a_loss_at_night_8()
    told()
    assert night_by_night(range(12, 17), {"read": 1.2, "scan": 1.2}) == ["recovery"]


def test_a_notice_has_the_answer_its_credit_and_a_link_to_the_shift(client, settings):
    a_loss_at_night_8()
    Experiment.objects.update(credit="the lab")
    [notice] = notices.about_shifts()
    assert notice["title"].startswith("nightly: 2 tests fell 8% between next-0007 and next-0008")
    assert "scan at 8 threads: qps −" in notice["text"] and "by the lab" in notice["text"]
    assert "2 tests fell 8%" in client.get(notice["url"].removeprefix(settings.ADDRESS)).text


def test_posting_detects_nothing_and_a_doubled_look_tells_nothing():
    a_loss_at_night_8()
    assert not Triage.objects.exists()
    watch = Watch.claim()
    assert Watch.claim() is None
    post_nights([12], LOSS)
    assert [len(watching.look(watch)) for _ in range(2)] == [1, 0]
    assert Watch.objects.due().exists()  # for the night that came during the look


def test_a_look_waits_for_unfinished_runs_but_not_for_ever(box):
    a_loss_at_night_8()
    launch(plan(experiment="nightly"))
    assert told() == []
    Watch.objects.update(changed_at=timezone.now() - timedelta(days=2))
    assert told() == ["shift"]


def test_an_imported_past_is_open_but_untold_and_hides_no_later_loss(tmp_path):
    import_nights(tmp_path, range(14), lambda night: LOSS if night >= 8 else None)
    post_nights(range(14, 18), LOSS | {"sort": 0.8})
    [notice] = notices.about_shifts()
    assert "sort fell 20%" in notice["title"]
    assert Triage.objects.open().count() == 2


def test_a_job_that_imports_one_night_at_a_time_is_told(tmp_path):
    import_nights(tmp_path, range(8), lambda night: None)
    for night in range(8, 11):
        import_nights(tmp_path, [night], lambda night: LOSS)
    assert told() == ["shift"]


def test_an_upgrade_tells_nothing_and_studies_are_never_open(monkeypatch):
    monkeypatch.setattr(studies, "STUDIES", studies.STUDIES[-1:])
    studies.load_studies()
    assert shifts(name=studies.STUDIES[0].name)["regressed"]
    assert told() == [] and not Triage.objects.open()
    a_loss_at_night_8()
    Watch.objects.all().delete()
    import_module("runs.migrations.0007_watch_what_is_there").watch_every_experiment(apps, None)
    assert told() == []
    assert [loss.experiment.name for loss in Triage.objects.open()] == ["nightly"]


def test_a_sweep_of_a_setting_has_shifts_but_no_notice_and_no_open_loss():
    for size in range(1, 13):
        body = body_of(size, dict.fromkeys(TESTS, 0.5) if size > 6 else None, variant=f"{size}G")
        store_posted(body | {"conditions": {"settings.innodb_buffer_pool_size": f"{size}G"}})
    assert states() == {"7G": "new"} and "a sweep" in manage("shifts", "nightly")
    assert told() == [] and not Triage.objects.open()


def test_excluding_its_runs_closes_a_loss_and_bringing_them_back_tells_nothing():
    runs = a_loss_at_night_8()
    told()
    for flag, open_losses in (("--exclude=a backup ran", 0), ("--include", 1)):
        for run in runs:
            manage("annotate", "nightly", "--run", run.pk, flag)
        assert (told(), Triage.objects.open().count()) == ([], open_losses)


@pytest.mark.parametrize(
    ("state", "status"), [("confirmed", 3), ("accepted", 0), ("noise", 0), ("new", 3)]
)
def test_the_gate_and_the_list_go_by_the_state(state, status):
    a_loss_at_night_8()
    told()
    manage("triage", "nightly", "next-0008", "--state", state)
    assert gate() == gate("--tests=read") == status
    assert ("2 tests fell" in manage("losses")) == bool(status)


@pytest.mark.on_both
def test_triage_survives_new_points_a_move_and_a_rename_and_goes_with_its_experiment():
    runs = a_loss_at_night_8()
    told()
    accept("next-0008", "--owner=storage", "--link=https://tracker/7", "--note=the price of a fix")
    post_nights(range(12, 16), LOSS)
    manage("annotate", "nightly", "--run", runs[0].pk, "--exclude=the wrong build")
    runs[1].measurements.update(metrics={"qps": 1000})
    assert (states(), told()) == ({"next-0010": "accepted"}, [])
    manage("triage", "nightly", "next-0008", "--owner=kernel")  # as an old link has it
    Experiment.objects.update(name="renamed")
    [shift] = shifts(name="renamed")["shifts"]
    assert (shift["owner"], shift["note"]) == ("kernel", "the price of a fix")
    assert Event.objects.filter(what__contains="the state to 'accepted'").count() == 1
    manage("delete", "renamed", "--yes")
    assert not Triage.objects.exists() and not Watch.objects.exists()


@pytest.mark.parametrize("again", [{"read": 0.7, "scan": 0.7}, LOSS | {"sort": 0.7}])
def test_accepting_a_loss_does_not_accept_the_next_one_close_by(again):
    post_nights(range(12))
    post_nights(range(12, 14), LOSS)
    told()
    accept("next-0012")
    assert night_by_night(range(14, 18), again) == ["shift"]
    assert (states(), gate()) == ({"next-0012": "accepted", "next-0014": "new"}, 3)


def test_an_accepted_loss_is_new_again_when_a_far_larger_one_joins_it():
    post_nights(range(8), host="late")
    a_loss_at_night_8()
    told()
    accept()
    post_nights(range(8, 12), dict.fromkeys(TESTS, 0.6), host="late")
    assert (gate(), told(), states()) == (3, ["shift"], {"next-0008": "new"})
    accept()
    assert (gate(), told()) == (0, [])


def test_a_loss_that_turns_into_a_drift_stays_open_until_it_recovers(client):
    def slide(nights):
        kinds = []
        for night in nights:
            kinds += night_by_night([night], {"read": 1 - 0.015 * max(0, night - 12)})
        return kinds

    assert slide(range(18)) == ["shift"]
    [(point, _)] = states().items()
    manage("triage", "nightly", point, "--state=confirmed", "--note=bisecting")
    for night in range(18, 30):
        slide([night])
        assert gate() == 3
    answer = shifts()
    [shift] = answer["shifts"]
    assert answer["drifts"] and (shift["state"], shift["note"]) == ("confirmed", "bisecting")
    assert shift["cells"][0]["ratio"] == pytest.approx(0.745, abs=0.02)
    [loss] = Triage.objects.open()
    assert "in a slow drift between" in client.get(loss.get_absolute_url()).text
    assert "bisecting" in client.get(loss.get_absolute_url()).text
    assert "in a slow drift" in client.get(loss.experiment.get_absolute_url()).text
    assert night_by_night(range(30, 35)) == ["recovery"]
    assert gate() == 0 and not Triage.objects.open()


def test_a_loss_that_is_partly_back_says_what_remains():
    post_nights(range(8))
    post_nights(range(8, 12), {"read": 0.7, "scan": 0.7})
    post_nights(range(12, 16), {"read": 0.9, "scan": 0.9})
    assert "have not recovered fully: 10% remains." in shifts()["shifts"][0]["summary"]
    assert gate() == 3


def test_the_recovery_of_some_tests_takes_back_only_part_of_a_loss():
    a_loss_at_night_8()
    post_nights(range(12, 16), {"read": 0.92})
    assert "takes back part of the loss at next-0008" in shifts()["shifts"][1]["summary"]


def test_a_test_that_fails_again_and_again_did_not_fail_at_one_point_alone():
    for night in range(20):
        post_nights([night], {"read": 0} if night in (12, 14, 16) else None)
    assert "at next-0012, and lay far off at 2 other points too." in manage("shifts", "nightly")


def test_triage_holds_along_another_key_of_the_same_history():
    for night in range(12):
        post_nights([night], LOSS if night >= 8 else None, conditions={"night": str(night)})
    accept()
    assert gate("--along=night") == 0


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["next-0005", "--state=noise"], "no shift begins at 'next-0005'"),
        (["next-0008", "--link=javascript:alert(1)"], "starts with https://"),
        (["next-0008"], "nothing to save"),
    ],
)
def test_a_bad_judgement_stores_nothing(arguments, problem):
    a_loss_at_night_8()
    with pytest.raises(CommandError, match=problem):
        manage("triage", "nightly", *arguments)
    assert not Triage.objects.exists()


def test_the_api_lists_open_losses_and_triages_them(client):
    pk = a_loss_at_night_8()[0].experiment_id
    told()
    [loss] = client.get("/api/v1/losses/").json()["results"]
    assert api.Loss.model_validate(loss).experiment == pk
    headers = {"Authorization": f"Token {manage('create_token', 'ci').strip()}"}
    body = {"after": loss["after"], "state": "noise"}
    route = f"/api/v1/experiments/{pk}/shifts/"
    answer = client.patch(route, body, "application/json", headers=headers).json()
    assert api.Shift.model_validate(answer).open is False
    assert client.get("/api/v1/losses/").json()["results"] == []
    assert Event.objects.last().who == "ci"


def test_a_page_that_was_open_does_not_undo_a_newer_judgement(signed_in):
    pk = a_loss_at_night_8()[0].experiment_id
    accept()
    form = {"after": "next-0008", "initial-state": "new", "initial-owner": "", "owner": "<b>io"}
    operator = signed_in(Role.OPERATOR)
    route = f"/experiments/{pk}/shift/annotate/"
    page = operator.post(route, form | {"state": "new"}, follow=True).text
    assert "&lt;b&gt;io" in page and "<b>io" not in page
    assert "Nothing was saved" in operator.post(route, form | {"state": "noise"}, follow=True).text
    assert states() == {"next-0008": "accepted"}
