"""The ways in which a boot can go that the recordings do not hold: refusals, kexec, and by hand."""

from types import SimpleNamespace

import pytest

from runs.models import Host
from tests.recording import recorded
from workers.boot import loaders
from workers.boot.effects import effect
from workers.boot.restart import finish_restart, restart
from workers.conditions import kernel
from workers.errors import HostError, Unreachable
from workers.rig import Rig
from workers.shell.base import Done

KERNEL = kernel.CONDITION
SURVEY = recorded("survey")
OLDER = min(loaders.read_survey(SURVEY)[1], key=len)
USUAL = {"kernel": "6.1", "cmdline": "ro"}


class Booted(Rig):
    """A host whose boots a test lists. Each new connection finds the next, and the last stays."""

    no_root = ""

    def __init__(self, *boots, allowed=(), survey=SURVEY):
        facts = {"boot_method": "GRUB", "observed": USUAL}
        host = Host(name="box", kind="ssh", allowed=list(allowed), facts=facts)
        shell = SimpleNamespace(read=self.read, attempt=self.ask_systemd, sleep=lambda _: None)
        super().__init__(shell, host, "/run-1")
        self.boots = list(boots or [USUAL])
        self.survey = survey
        self.systemd_states = ["running"]
        self.done_as_root = []

    def reconnect(self):
        if len(self.boots) > 1:
            del self.boots[0]
        if self.boots[0] is None:
            raise Unreachable("It is down.")

    def boot_id(self):
        return str(self.boots[0])

    def read(self, *_):
        boot = self.boots[0]
        return {"/proc/sys/kernel/osrelease": boot["kernel"], "/proc/cmdline": boot["cmdline"]}

    def ask_systemd(self, _):
        return Done(0, self.systemd_states.pop(0), "")

    def as_root(self, script, *args, timeout=None):
        if script == loaders._METHODS:
            return self.survey
        self.done_as_root.append(args)
        return ""


def test_a_reboot_is_asked_for_once_and_is_over_when_the_services_are_up():
    rig = Booted(USUAL, USUAL, USUAL, None, {"kernel": "4.8", "cmdline": "ro"})
    rig.systemd_states = ["initializing", "starting", "degraded"]
    restart(rig, "reboot")
    finish_restart(rig)
    assert rig.done_as_root == [("reboot",)]
    assert (rig.systemd_states, rig.state) == ([], {"restart": {"over": True}})


def test_kexec_loads_the_kernel_and_goes_around_the_firmware():
    rig = Booted(survey=SURVEY.removeprefix("grub\n"))
    assert loaders.arm(rig, OLDER, ["ro", "pti=off"]) == loaders.KEXEC
    files = (f"/boot/vmlinuz-{OLDER}", "ro pti=off", f"/boot/initrd.img-{OLDER}")
    assert rig.done_as_root == [files]


@pytest.mark.parametrize(
    "release, survey, words",
    [
        ("4.8", SURVEY, "asked for 4.8, found only"),
        ("0-rescue-a", f"{SURVEY}file /boot/vmlinuz-0-rescue-a\n", "found only"),
        (OLDER, SURVEY.removeprefix("grub\nkexec\n"), "no way to boot a kernel once"),
    ],
    ids=["removed", "rescue", "no method"],
)
def test_nothing_is_armed_for_a_kernel_that_cannot_be_booted(release, survey, words):
    rig = Booted(survey=survey)
    with pytest.raises(HostError, match=words):
        loaders.arm(rig, release, [])
    assert rig.done_as_root == []


def test_a_permission_to_reboot_that_was_taken_back_since_the_launch_counts():
    rig = Booted()
    rig.options = {"boot": "restart"}
    with pytest.raises(HostError, match="does not allow reboots"):
        KERNEL.apply(rig)
    assert rig.done_as_root == []


def test_a_host_that_may_only_be_rebooted_is_not_retuned():
    rig = Booted(allowed=["reboot"])
    change = SimpleNamespace(before={"tuned": {"sysctl.vm.swappiness": "33"}})
    KERNEL.restore(rig, change)
    assert rig.done_as_root == [()]  # the boot loader is disarmed, and nothing else


def test_a_host_that_keeps_booting_the_runs_kernel_is_not_restored():
    marked = {"kernel": "4.8", "cmdline": "ro benchsite.run=run-1"}
    rig = Booted(marked, marked, marked | {"boot": "another"})
    with pytest.raises(HostError, match=r"It still boots 4\.8"):
        KERNEL.restore(rig, SimpleNamespace(before={"tuned": {}}))


def test_a_boot_by_hand_is_awaited_until_it_has_shed_another_variants_parameter():
    lingering = {"kernel": "4.8", "cmdline": "ro pti=off"}
    rig = Booted(USUAL, USUAL, None, lingering, {"kernel": "4.8", "cmdline": "ro"})
    rig.requested = {"kernel": "4.8"}
    siblings = [rig.requested, {"kernel": "4.8", "boot_params": "pti=off"}]
    rig.options = KERNEL.boot_options(rig.host, rig.requested, siblings, wait=True)
    shown = []
    run = SimpleNamespace(activity="")
    rig.lease = SimpleNamespace(run=run, write=lambda text, **_: shown.append(text))
    KERNEL.apply(rig)
    assert [text.partition(": ")[2] for text in shown] == ["4.8", "a boot without pti=off"]
    assert rig.done_as_root == []


def test_waiting_needs_the_kernel_of_every_variant_or_of_none():
    with pytest.raises(ValueError, match="every variant or of none"):
        KERNEL.boot_options(Booted().host, {}, [{}, {"kernel": "4.8"}], wait=True)


def test_a_parameter_whose_effect_the_host_has_anyway_is_unconfirmed():
    rig = Booted()
    rig.requested = {"boot_params": "nosmt"}
    rig.host.facts["observed"] = USUAL | {"smt": "off"}
    [doubt] = KERNEL.mismatches(rig, {"cmdline": "nosmt", "smt": "off"})
    assert (doubt.found, doubt.certain) == ("smt = off without it too", False)


@pytest.mark.parametrize(
    "word, key, value, holds",
    [
        ("nosmt", "smt", "off", True),
        ("nosmt=force", "smt", "on", False),
        ("mds=off", "vulnerability.mds", "Vulnerable; SMT vulnerable", True),
        ("mds=off", "vulnerability.mds", "Mitigation: Clear CPU buffers", False),
        ("l1tf=off", "vulnerability.l1tf", "Mitigation: PTE Inversion", None),
        ("maxcpus=2", "cpus_online", "24", False),
    ],
)
def test_the_effect_of_a_parameter(word, key, value, holds):
    assert effect(word, {key: value})[0] is holds
