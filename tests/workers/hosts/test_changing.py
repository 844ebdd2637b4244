"""Changing a host, deleting one, and having this machine back."""

import pytest
from django.core.management import CommandError

from runs.models import Host, Site
from tests.helpers import manage, plan, post
from tests.servers import Sshd
from workers.hosts import registry
from workers.plans.launch import launch
from workers.queue import next_in_line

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
