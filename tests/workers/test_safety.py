"""What a host allows, what a plan may therefore ask, and what happens when a host stays away."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from runs.errors import BadInput
from runs.models import Host, Run
from tests.helpers import compared, plan, run_plan
from workers.boot.restart import finish_restart, restart
from workers.conditions.kernel import CHANGE
from workers.errors import HostError, Unreachable
from workers.hosts import registry
from workers.lease import Lease
from workers.plans.launch import launch, preview
from workers.rig import Rig
from workers.runner.restore import hand_over
from workers.shell import shell_for

FACTS = {
    "kernel": ["4.8", "4.13", "6.1"],
    "boot_method": "GRUB",
    "filesystem": ["ext4", "xfs"],
    "observed": {"kernel": "6.1", "cmdline": "ro"},
}


@pytest.fixture
def spare(db, monkeypatch):
    """A host that allows everything, and that nothing connects to."""
    monkeypatch.setattr(registry, "check", lambda host: host)
    reach = {"kind": "ssh", "address": "spare.invalid", "user": "u", "host_key": "k"}
    return Host.objects.create(name="box", **reach, allowed=Host.Permission.values, facts=FACTS)


@pytest.mark.parametrize(
    "key, value, words",
    [
        ("kernel", "4.8", "does not allow reboots"),
        ("boot_params", "pti=off", "does not allow reboots"),
        ("filesystem", "xfs", "does not allow formatting"),
        ("smt", "off", "does not allow changes to tunables"),
        ("sysctl", {"vm.swappiness": 1}, "does not allow changes to tunables"),
    ],
)
def test_a_plan_that_needs_more_than_its_host_allows_is_refused(spare, key, value, words):
    assert preview(plan(**{key: value})).runs == 1
    registry.allow(spare, ["none"])
    with pytest.raises(BadInput, match=words):
        launch(plan(**{key: value}))
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    "keys, words",
    [
        ({"kernel": "5.0"}, "has no kernel 5.0"),
        ({"filesystem": "btrfs"}, "no mkfs.btrfs"),
        ({"boot_params": "init=/bin/sh"}, "reaches beyond a run"),
        ({"sysctl": {"kernel.core_pattern": "x"}}, "not a name that a plan may set"),
    ],
)
def test_what_no_permission_covers(spare, keys, words):
    with pytest.raises(BadInput, match=words):
        launch(plan(**keys))


def test_lists_cross_into_variants_named_by_what_differs(spare):
    lists = {"kernel": FACTS["kernel"], "mount_options": ["default", "noatime", "discard", "sync"]}
    seen = preview(plan(variants=[], filesystem="ext4", repetitions=2, **lists))
    assert [arm.name for arm in seen.checked.arms[:3]] == ["4.8", "4.8 noatime", "4.8 discard"]
    assert (seen.runs, seen.reboots) == (24, 25)


def test_the_form_crosses_values_too(spare, signed_in):
    form = {"hosts": "box", "workload.name": "sysbench-oltp", "workload.tests": "insert"}
    form |= {"variants.0.name": "", "variants.0.boot_params": "default | pti=off"}
    arms = signed_in().post("/launch/preview/", form).context["preview"].checked.arms
    assert [arm.name for arm in arms] == ["default", "pti=off"]


def test_a_boot_is_handed_to_the_next_run_which_then_has_to_undo_it(spare):
    first, second = launch(plan(kernel="4.8", repetitions=2)).runs.order_by("id")
    run = Lease.claim(first.pk).run
    run.changes.create(condition="kernel", what=CHANGE, before={})
    run.outcome = "failed"
    assert not hand_over(run)
    run.outcome = "succeeded"
    assert hand_over(run)
    assert (second.changes.count(), second.reservations.count()) == (1, 1)


def test_a_host_that_does_not_come_back(settings):
    class Gone(Rig):
        def boot_id(self):
            return "before"

        def reconnect(self):
            raise Unreachable("Cannot connect over SSH.")

    settings.BOOT_SECONDS = 0.05
    rig = Gone(SimpleNamespace(sleep=lambda _: None), Host(), "/run-1")
    restart(rig, "true")
    with pytest.raises(HostError, match=r"did not come back .* Look at its console"):
        finish_restart(rig)


def test_our_own_machine_is_safe_even_over_ssh(ssh_box, sshd):
    with pytest.raises(BadInput, match="is where benchsite runs"):
        registry.allow(ssh_box, ["tune"])
    ssh_box.allowed, ssh_box.facts = ["tune"], {}  # as if the stored facts were wrong
    with pytest.raises(HostError, match="benchsite runs on this machine"):
        Rig(shell_for(ssh_box), ssh_box, sshd.work_dir).as_root("touch mark")
    assert not Path(sshd.work_dir, "mark").exists()


def test_allow_mismatch_measures_and_is_marked(ssh_box, sshd, client):
    keys = {"settings": {"innodb_io_capacity": 1}, "allow_mismatch": True, "client_cpus": "0"}
    [run] = run_plan(plan(data_dir=sshd.work_dir, **keys))
    assert (run.status, run.observed["client_cpus"]) == ("succeeded", "0")
    assert "mismatch" in [warning["kind"] for warning in compared("trial")["warnings"]]
    assert "not in force" in client.get(run.get_absolute_url()).text
    assert list(Path(sshd.work_dir).iterdir()) == []
