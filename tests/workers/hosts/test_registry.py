import platform
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs.errors import Conflict
from runs.models import Host, Run
from tests.helpers import manage, plan, post
from workers.errors import HostError
from workers.hosts import copies, registry, survey, tools
from workers.plans.launch import launch
from workers.shell import shell_for


def test_a_check_lists_the_machine_and_the_key_is_stored_encrypted(ssh_box, sshd):
    assert ssh_box.facts["observed"]["kernel"] == platform.release()
    assert ssh_box.facts["tools"]["sysbench"].startswith("1.")
    assert ssh_box.facts["missing"] == []
    assert sshd.key.read_text().splitlines()[1] not in ssh_box.private_key


def test_a_wrong_fingerprint_stores_nothing_and_sends_no_key(db, sshd):
    with pytest.raises(CommandError, match="fingerprint is") as caught:
        manage("add_host", "box", *sshd.add_host_arguments[:-1], "SHA256:" + "A" * 43)
    assert sshd.fingerprint in str(caught.value)
    assert not Host.objects.exists() and "publickey" not in sshd.log.read_text()


def test_a_refused_key_says_what_to_do(db, sshd):
    sshd.authorized.write_text("")
    with pytest.raises(CommandError, match="authorized_keys"):
        manage("add_host", "box", *sshd.add_host_arguments)
    assert not Host.objects.exists()


def test_an_imported_host_keeps_its_results_when_connected(db, sshd):
    [run] = post("a", 1, host="box")
    manage("add_host", "box", *sshd.add_host_arguments)
    assert Host.objects.get(kind="ssh").runs.get() == run


def test_missing_tools_come_with_their_install_command():
    missing = tools.missing({"sysbench": "", "mariadb": "", "mysql": ""})
    assert (
        tools.install_line("dnf", missing, False) == "sudo dnf install -y sysbench mariadb-server"
    )
    assert tools.missing({"sysbench": "1.0", "mariadb": "", "mysql": "8.0"}) == []


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(st.sampled_from("a $`'\"\\\n;*{}()é-!#")), min_size=1, max_size=3))
def test_arguments_reach_the_host_as_they_are(words):
    shell = shell_for(Host(kind="local"))
    assert shell.run("printf", "%s\\0", *words).split("\0")[:-1] == words


def test_installing_never_removes_a_database_that_is_there():
    _, install = tools.install_commands("apt-get", ["mariadb"])
    assert "--no-remove" in install


def test_a_host_cannot_be_deleted_while_it_is_a_runs_client(box):
    client = Host.objects.create(name="client")
    launch(plan())
    Run.objects.update(client=client)
    with pytest.raises(Conflict, match="has unfinished runs"):
        registry.remove(client)


def test_a_renamed_host_does_not_take_the_name_of_an_imported_one(box):
    Host.objects.create(name="imported")
    with pytest.raises(Conflict, match="already a host named"):
        registry.draft("imported", box)


def test_a_host_is_back_in_use_once_it_shows_its_pinned_key_again(box, monkeypatch):
    monkeypatch.setattr(registry, "facts_of", lambda host: {})
    Host.objects.update(key_changed=True)
    assert not registry.check(Host.objects.get()).key_changed
    assert not Host.objects.get().key_changed


def test_a_default_work_folder_that_is_a_link_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_WORK_DIR", survey._WORK_DIR.replace("/var/tmp", str(tmp_path)))
    host = Host(kind="local")
    with closing(shell_for(host)) as shell:
        folder = Path(survey.work_dir(shell, host))
        assert folder.parent == tmp_path.resolve()
        folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
        with pytest.raises(HostError, match="belongs to another user"):
            survey.work_dir(shell, host)


def test_a_disks_size_is_in_sectors_of_512_bytes_and_only_real_disks_count():
    files = {"/sys/block/vdb/size": "4194304", "/sys/block/vdb/queue/rotational": "1"}
    files |= {"/sys/block/loop0/size": "8", "/sys/block/sda/size": "0"}
    disks = survey._disks(SimpleNamespace(read=lambda *_: files))
    assert disks == [{"name": "vdb", "bytes": 2 * 2**30, "model": "", "rotational": True}]


def test_only_equal_data_shares_a_copy():
    path = copies.path_of("/w", {"rows": 100, "tables": 1})
    assert path == copies.path_of("/w", {"tables": 1, "rows": 100})
    assert path != copies.path_of("/w", {"rows": 200, "tables": 1})
