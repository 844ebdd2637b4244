"""The kernel and its boot parameters."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from runs import conditions
from runs.models import Change, Host
from workers.boot import effects, loaders
from workers.boot.restart import boot_state, finish_restart, restart
from workers.conditions import all_conditions
from workers.conditions.base import Condition, Mismatch, Option, Tunable, Values
from workers.errors import HostError, Trouble
from workers.rig import Rig

CHANGE = "the kernel and its boot parameters"
MARKER = "benchsite.run="  # the kernel ignores a parameter with a dot that it does not know
VULNERABILITIES = "/sys/devices/system/cpu/vulnerabilities/"
CPU_FLAGS = ("pti", "pcid", "invpcid")


class Kernel(Condition):
    order = 10
    label = "Booting"
    seconds = 120
    options = (
        Option("kernel", "Kernel", r"\w[\w.+~-]{0,63}", "6.1.0-28-amd64"),
        Option(
            "boot_params",
            "Boot parameters",
            r"[\w.,:=/@+ -]{1,1000}",
            "pti=off",
            # These run programs as root, or would keep a failed boot from falling back.
            refuses=r"(^| )((rd)?init=|initrd=|panic=|break\b|--( |$)|(rd|systemd|benchsite)\.)",
        ),
    )

    def survey(self, rig: Rig) -> dict[str, Any]:
        method, images = loaders.survey(rig)
        return {"boot_method": method, "kernel": sorted(images, key=conditions.version_order)}

    def boot_options(
        self, host: Host, requested: Values, siblings: Sequence[Values], wait: bool
    ) -> dict[str, Any]:
        """How a run gets its kernel, or ValueError. `siblings` are all variants on the host."""
        if not any(map(self.asked, siblings)):
            return {}
        refusal = host.refusal(Host.Permission.REBOOT)
        if not refusal:  # variants that ask for nothing get a fresh boot too, to be fair
            installed = host.facts["kernel"]
            if requested.get("kernel", installed[0]) not in installed:
                there = ", ".join(installed)
                raise ValueError(f"{host} has no kernel {requested['kernel']}. It has {there}")
            return {"boot": "restart"}
        # Nothing resets the parameters here, so one variant's must not linger for another.
        others = {word for other in siblings for word in other.get("boot_params", "").split()}
        options = {"without": sorted(others - set(requested.get("boot_params", "").split()))}
        if wait:
            if "kernel" not in requested and any("kernel" in other for other in siblings):
                raise ValueError("with wait_for_boot, name the kernel of every variant or of none")
            return options | {"boot": "wait"}
        now = host.facts.get("observed")
        if now and (unmet := next(_unmet(requested, options, now), None)):
            raise ValueError(
                f"asks for {unmet.asked}, which takes a reboot, and {refusal}. "
                "To boot it by hand, set wait_for_boot"
            )
        return options

    def wanted(self, requested: Values, options: Mapping[str, Any]) -> bool:
        return "boot" in options

    def apply(self, rig: Rig) -> None:
        if rig.options["boot"] == "wait":
            return _wait_for_a_hand(rig)
        token = MARKER + rig.folder.rpartition("/")[2]
        if "restart" not in rig.state:
            if why := rig.host.refusal(Host.Permission.REBOOT):
                raise HostError(why)
            usual = rig.record(self.name, CHANGE, boot_state(rig) | {"tuned": _tunables(rig)})
            release = rig.requested.get("kernel", usual["kernel"])
            words = command_line(usual["cmdline"], rig.requested.get("boot_params", ""))
            restart(rig, loaders.arm(rig, release, [*words, token]))
        finish_restart(rig)
        if token not in (now := boot_state(rig))["cmdline"].split():
            asked = " ".join(self.asked(rig.requested).values()) or "its usual kernel"
            raise HostError(f"{asked} did not boot, and the host fell back to {now['kernel']}.")

    def restore(self, rig: Rig, change: Change) -> None:
        finish_restart(rig)  # a cancel may have come while it was on its way down
        loaders.disarm(rig)
        if MARKER in boot_state(rig)["cmdline"]:
            restart(rig, loaders.REBOOT)
            finish_restart(rig)
        if MARKER in (now := boot_state(rig))["cmdline"]:
            raise HostError(f"It still boots {now['kernel']} with {now['cmdline']}")
        _retune(rig, change.before["tuned"])

    def observe(self, rig: Rig) -> dict[str, str]:
        files = rig.shell.read(f"{VULNERABILITIES}*", "/proc/cpuinfo")
        listed = re.search(r"^flags\s*:(.*)", files.pop("/proc/cpuinfo", ""), re.MULTILINE)
        now = boot_state(rig)
        return {
            **now,
            "boot_params": conditions.boot_params(now["cmdline"]),
            **{p.replace(VULNERABILITIES, "vulnerability."): text for p, text in files.items()},
            **{
                f"cpu_flag.{flag}": "yes" if flag in listed[1].split() else "no"
                for flag in CPU_FLAGS
                if listed
            },
        }

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        unmet = list(_unmet(rig.requested, rig.options, observed))
        yield from unmet
        usual = rig.host.facts.get("observed", {})
        for word in rig.requested.get("boot_params", "").split():
            if word in (mismatch.asked for mismatch in unmet):
                continue
            holds, evidence = effects.effect(word, observed)
            if holds is False:
                yield Mismatch("boot_params", word, evidence, _said_of(rig, word))
            elif holds is None:
                yield Mismatch("boot_params", word, "its effect cannot be read", certain=False)
            elif effects.effect(word, usual)[0] and word not in usual["cmdline"].split():
                yield Mismatch("boot_params", word, f"{evidence} without it too", certain=False)


def command_line(usual: str, asked: str) -> list[str]:
    """The host's usual parameters, less those that the plan gives another value."""
    words = [*asked.split(), "panic=10"]  # a panic must reboot, into the default entry
    replaced = {word.partition("=")[0] for word in words} - {"console"} | {"BOOT_IMAGE", "initrd"}
    kept = conditions.split_boot_params(usual)
    return [w for w in kept if w.partition("=")[0] not in replaced and MARKER not in w] + words


def _unmet(requested: Values, options: Mapping[str, Any], now: Values) -> Iterator[Mismatch]:
    if requested.get("kernel", now["kernel"]) != now["kernel"]:
        yield Mismatch("kernel", requested["kernel"], now["kernel"])
    booted = conditions.split_boot_params(now.get("cmdline", ""))
    for word in requested.get("boot_params", "").split():
        if word not in booted:
            yield Mismatch("boot_params", word, now.get("cmdline", ""))
    for word in options.get("without", ()):
        if word in booted:
            yield Mismatch("boot_params", f"a boot without {word}", now["cmdline"])


def _wait_for_a_hand(rig: Rig) -> None:
    assert rig.lease
    while True:
        with suppress(Trouble):
            rig.reconnect()
            if not (unmet := list(_unmet(rig.requested, rig.options, boot_state(rig)))):
                return
            ask = f"Waiting for someone to boot the host: {', '.join(m.asked for m in unmet)}"
            if rig.lease.run.activity != ask:
                rig.lease.write(ask, activity=ask)
        rig.shell.sleep(5)


def _said_of(rig: Rig, word: str) -> str:
    log = rig.shell.attempt("dmesg") if rig.no_root else rig.attempt_as_root("dmesg")
    name = re.escape(word.partition("=")[0])
    about = (line for line in log.out.splitlines() if re.search(rf"(?i)\b{name}\b", line))
    return "\n".join(line for line in about if "ommand line:" not in line)[-1000:]


def _tunables(rig: Rig) -> dict[str, str]:
    """What someone may have set by hand, which a reboot would lose."""
    plain = Rig(rig.shell, rig.host, rig.folder)
    plain.options = rig.options
    tunables = (c for c in all_conditions().values() if isinstance(c, Tunable))
    return {key: value for c in tunables for key, value in c.asked(c.observe(plain)).items()}


def _retune(rig: Rig, before: Values) -> None:
    if rig.host.refusal(Host.Permission.TUNE):
        return
    plain = Rig(rig.shell, rig.host, rig.folder)
    for _ in range(2):  # one can move another, as a new IO scheduler does the queue's depth
        plain.requested = {k: v for k, v in before.items() - _tunables(rig).items() if v}
        for condition in all_conditions().values():
            if isinstance(condition, Tunable) and condition.asked(plain.requested):
                condition.apply(plain)


CONDITION = Kernel()
