"""Changing a host, deleting one, and having this machine back."""

from pathlib import Path

import pytest
from django.core.management import CommandError

from runs.models import Event, Host, Run, Site
from tests.helpers import manage, plan, post
from tests.servers import Sshd
from workers.hosts import registry
from workers.plans.launch import launch
from workers.queue import abandoned, next_in_line

pytestmark = pytest.mark.django_db

SETTINGS = ("work_dir", "tool_path", "private_key", "listen_address", "jump", "use_agent")


def settings_of_box():
    return Host.objects.values(*SETTINGS).get(name="box")


def replace_box(sshd, *flags):
    destination = sshd.add_host_arguments[0]
    return manage(
        "add_host", "box", destination, "--replace", "--fingerprint", sshd.fingerprint, *flags
    )


@pytest.fixture
def furnished_box(sshd):
    more = ["--tool-path", "/opt/mysql/bin", "--listen-address", "127.0.0.1"]
    manage("add_host", "box", *sshd.add_host_arguments, *more)
    return Host.objects.get()


def test_accepting_a_new_key_keeps_how_the_host_is_reached(furnished_box, sshd):
    with Sshd() as gate:
        manage("add_host", "gate", *gate.add_host_arguments)
        replace_box(sshd, "--jump", "gate")
        before = settings_of_box()
        Host.objects.filter(name="box").update(allowed=["tune"])
        sshd.stop()
        sshd.new_key("host_key")
        sshd.start()
        said = replace_box(sshd)
    assert settings_of_box() == before
    assert before["jump"] and before["work_dir"] == sshd.work_dir
    assert "no longer allows: tune" in said


def test_an_empty_flag_clears_its_setting_and_no_other(furnished_box, sshd):
    before = settings_of_box()
    replace_box(sshd, "--tool-path", "", "--listen-address", "")
    assert settings_of_box() == before | {"tool_path": "", "listen_address": None}


def test_a_key_takes_the_place_of_the_agent(furnished_box, sshd):
    Host.objects.update(use_agent=True)
    replace_box(sshd, "--key", sshd.key)
    assert not Host.objects.get().use_agent


def test_the_api_keeps_what_a_change_leaves_out(furnished_box, sshd, signed_in):
    before = settings_of_box()
    change = {
        "name": "box",
        "destination": sshd.add_host_arguments[0],
        "fingerprint": sshd.fingerprint,
        "tool_path": "",
    }
    answer = signed_in().put(f"/api/v1/hosts/{furnished_box.pk}/", change, "application/json")
    assert answer.status_code == 200
    assert settings_of_box() == before | {"tool_path": ""}


def test_this_machine_is_not_replaced_by_one_over_ssh(box, sshd):
    with pytest.raises(CommandError, match="is not reached over SSH"):
        manage("add_host", "box", *sshd.add_host_arguments, "--replace")
    assert Host.objects.get().address == "elsewhere"


def test_jump_hosts_cannot_form_a_ring(furnished_box, sshd):
    reach = {"kind": "ssh", "address": "127.0.0.1", "user": "u", "host_key": "k"}
    Host.objects.create(name="behind", jump=furnished_box, port=sshd.port, **reach)
    with pytest.raises(CommandError, match="is itself reached through box"):
        replace_box(sshd, "--jump", "behind")


def by_command(_client, folder):
    manage("add_host", "This machine", "local", "--work-dir", folder)


def by_api(client, folder):
    new = {"name": "This machine", "destination": "local", "work_dir": folder}
    assert client.post("/api/v1/hosts/", new, "application/json").status_code == 201


def by_page(client, folder):
    assert "/hosts/add/?kind=local" in client.get("/hosts/").text
    client.post("/hosts/add/?kind=local", {"name": "This machine", "work_dir": folder})
    assert "/hosts/add/?kind=local" not in client.get("/hosts/").text


@pytest.mark.parametrize("add_again", [by_command, by_api, by_page])
def test_this_machine_comes_back_with_its_results(signed_in, tools, tmp_path_factory, add_again):
    folder = str(tmp_path_factory.mktemp("w"))
    Site.objects.create(id=1, furnished=True)
    registry.this_machine()
    [earlier] = post("a", 1, experiment="earlier", host="This machine")
    manage("host", "This machine", "delete")
    add_again(signed_in(), folder)
    host = Host.objects.get()
    assert (host.kind, host.facts["work_dir"], host.runs.get()) == ("local", folder, earlier)
    queued = launch(plan(hosts=["This machine"])).runs.get()
    assert next_in_line() == [queued.pk]


def test_there_is_one_local_host(box):
    with pytest.raises(CommandError, match="this machine is already the host 'box'"):
        manage("add_host", "again", "local")


@pytest.mark.parametrize("flags", [["--allow", "tune"], ["--agent"]])
def test_this_machine_takes_nothing_that_is_for_ssh(flags):
    with pytest.raises(CommandError, match="is only for a host that is reached over SSH"):
        manage("add_host", "here", "local", *flags)
    assert not Host.objects.exists()


def api(client, method, host, path="", **body):
    return getattr(client, method)(f"/api/v1/hosts/{host.pk}/{path}", body, "application/json")


def change_box(client, host, sshd, **changes):
    change = {
        "name": "box",
        "destination": sshd.add_host_arguments[0],
        "fingerprint": sshd.fingerprint,
    }
    return api(client, "put", host, **change | changes)


@pytest.fixture
def far_box(db):
    """A host that allows things, and that nothing here connects to."""
    reach = {"kind": "ssh", "address": "far.invalid", "user": "bench", "host_key": "none"}
    scratch = {"scratch_device": "/dev/disk/by-id/a", "scratch_identity": {"serial": "a"}}
    return Host.objects.create(name="box", allowed=["format"], **reach, **scratch)


def test_the_api_stores_nothing_of_a_change_that_it_refuses(furnished_box, sshd, signed_in):
    client = signed_in()
    before = Host.objects.values().get()
    refused = [
        ({"fingerprint": "SHA256:" + "A" * 43}, 400, f"fingerprint is {sshd.fingerprint}"),
        ({"fingerprint": "abc"}, 400, "must be SHA256:"),
        ({"fingerprint": ""}, 400, f"shows the key {sshd.fingerprint}"),
        ({"destination": "nonsense"}, 400, "is not USER@ADDRESS"),
        ({"destination": "local", "fingerprint": ""}, 400, "is reached over SSH"),
        ({"work_dir": "relative"}, 400, "Enter an absolute path"),
        ({"listen_address": "0.0.0.0"}, 400, "must be one address"),
        ({"jump": "box"}, 400, "must be another host"),
        ({"name": "another"}, 404, ""),
    ]
    for changes, status, words in refused:
        answer = change_box(client, furnished_box, sshd, tool_path="/opt/new", **changes)
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    assert Host.objects.values().get() == before


def test_a_new_key_through_the_api_takes_back_what_was_allowed(furnished_box, sshd, signed_in):
    client = signed_in()
    scratch = {"scratch_device": "/dev/disk/by-id/a", "scratch_identity": {"serial": "a"}}
    Host.objects.update(allowed=["format"], **scratch)
    sshd.stop()
    sshd.new_key("host_key")
    sshd.start()
    checked = api(client, "post", furnished_box, "check/").json()
    assert checked["key_changed"] and "host key has changed" in checked["check_error"]
    changed = change_box(client, furnished_box, sshd).json()
    assert (changed["key_changed"], changed["check_error"], changed["allowed"]) == (False, "", [])
    assert (changed["scratch_device"], changed["scratch_identity"]) == ("", None)


def test_the_api_sets_all_that_a_host_allows(far_box, signed_in):
    client = signed_in()

    def allow(*allowed, **more):
        return api(client, "post", far_box, "allow/", allowed=allowed, **more)

    def stored():
        return Host.objects.values_list("allowed", "scratch_device", "scratch_identity").get()

    assert allow("all").status_code == 200
    everything = ["reboot", "format", "tune", "drop-caches"]
    assert stored() == (everything, "/dev/disk/by-id/a", {"serial": "a"})
    assert allow("tune").json()["allowed"] == ["tune"]
    assert stored() == (["tune"], "", None)
    assert Event.objects.last().what == "set what box allows: tune"
    assert "formatting needs a device" in allow("format").text
    assert "formatting needs a device" in allow("format", scratch_device="/home").text
    assert allow("rebot").status_code == 400
    assert stored() == (["tune"], "", None)


def test_the_api_allows_nothing_on_this_machine(box, signed_in):
    answer = api(signed_in(), "post", box, "allow/", allowed=["reboot"])
    assert answer.status_code == 400 and "is where benchsite runs" in answer.text
    assert Host.objects.get().allowed == []


def test_the_api_pauses_a_host_and_its_runs_wait(far_box, signed_in):
    client = signed_in()
    run = launch(plan()).runs.get()
    assert api(client, "patch", far_box, paused=True).json()["paused"]
    assert next_in_line() == []
    api(client, "patch", far_box, paused=False)
    assert next_in_line() == [run.pk]


def test_the_api_deletes_a_host_only_when_nothing_needs_it(far_box, signed_in):
    client = signed_in()

    def refusal():
        answer = api(client, "delete", far_box)
        assert answer.status_code == 409
        return answer.text

    run = launch(plan()).runs.get()
    assert "has unfinished runs" in refusal()
    Run.objects.update(status="failed")
    run.reservations.create(host=far_box, problem="target is busy")
    assert "restore it first" in refusal()
    run.reservations.all().delete()
    behind = Host.objects.create(name="behind", jump=far_box)
    assert "is the jump host of behind" in refusal()

    assert api(client, "delete", behind).status_code == 204
    assert api(client, "delete", far_box).status_code == 204
    left = Host.objects.get()
    assert (left.kind, left.address, left.allowed, left.runs.get()) == ("imported", "", [], run)


def test_the_api_hands_a_host_that_is_out_of_service_back_to_the_workers(far_box, signed_in):
    run = launch(plan()).runs.get()
    Run.objects.update(status="failed")
    run.reservations.create(host=far_box, problem="target is busy")
    run.changes.create(condition="filesystem", what="the mount", before="mount")
    assert abandoned() == []
    answer = api(signed_in(), "post", far_box, "restore/")
    assert (answer.status_code, answer.json()["changed"]) == (202, ["the mount"])
    assert abandoned() == [run.pk]


def test_the_api_deletes_only_a_listed_copy_that_no_run_may_use(furnished_box, sshd, signed_in):
    client = signed_in()
    copy = Path(sshd.work_dir, "copies", "0123456789abcdef")
    copy.mkdir(parents=True)
    path = f"copies/{copy.name}/"
    assert "has no copy" in api(client, "delete", furnished_box, path).text
    Host.objects.update(facts={"copies": [{"name": copy.name}]})
    launch(plan(reuse_data=True)).runs.update(status="running")
    assert api(client, "delete", furnished_box, path).status_code == 409
    assert copy.exists()
    Run.objects.update(status="succeeded")
    assert api(client, "delete", furnished_box, path).json()["facts"]["copies"] == []
    assert list(copy.parent.iterdir()) == []
