"""Ways to boot a kernel once, so that whatever goes wrong, the next boot is the default."""

import re
import shlex
from typing import NamedTuple

from workers.errors import HostError
from workers.rig import Rig

REBOOT = "systemctl reboot || reboot"
KEXEC = "systemctl kexec || kexec -e"

# Sets $g to the prefix of GRUB's tools, and $custom to the file that its menu includes.
_GRUB = """
g=grub; command -v grub2-reboot >/dev/null && g=grub2
config=/boot/$g/grub.cfg
[ -d /sys/firmware/efi ] && [ -e /etc/grub2-efi.cfg ] && config=$(readlink -f /etc/grub2-efi.cfg)
custom=${config%/*}/custom.cfg
"""
# GRUB must clear its one-time choice itself, and cannot write to LVM, RAID, btrfs or ZFS.
_METHODS = f"""{_GRUB}
if command -v $g-reboot >/dev/null &&
    grep -qs next_entry "$config" && grep -q custom.cfg "$config" &&
    [ -z "$($g-probe --target=abstraction /boot/$g/grubenv | tr -d ' ')" ] &&
    $g-probe --target=fs /boot/$g/grubenv | grep -qvE 'btrfs|zfs'; then echo grub; fi
command -v kexec >/dev/null && ! grep -qs 1 /proc/sys/kernel/kexec_load_disabled && echo kexec
for file in /boot/*; do echo "file $file"; done
grep -sE '^(version|linux|initrd) ' /dev/null /boot/loader/entries/*.conf
true
"""
_DISARM = f"""{_GRUB}
if $g-editenv - list 2>/dev/null | grep -qx next_entry=benchsite; then
    $g-editenv - unset next_entry || exit
fi
if grep -qs '^# benchsite begins' "$custom"; then
    sed -i '/^# benchsite begins/,/^# benchsite ends/d' "$custom" || exit
    [ -s "$custom" ] || rm "$custom"
fi
"""
# If GRUB cannot load the files it would wait at its menu, so the entry then reboots.
_ARM_GRUB = f"""{_DISARM}
image=$1 words=$2
shift 2
uuid=$($g-probe --target=fs_uuid "$image") && image=$($g-mkrelpath "$image") || exit
initrd=true
for file; do initrd="${{initrd#true}} $($g-mkrelpath "$file")" || exit; done
[ -s "$custom" ] && [ -n "$(tail -c 1 "$custom")" ] && echo >>"$custom"
cat >>"$custom" <<END || exit
# benchsite begins
menuentry benchsite --unrestricted --id benchsite {{
    search --no-floppy --fs-uuid --set=root $uuid
    if linux $image $words; then if ${{1:+initrd}}$initrd; then boot; fi; fi
    reboot
}}
# benchsite ends
END
$g-reboot benchsite
"""
_ARM_KEXEC = 'kexec -l "$1" --command-line="$2" ${3:+--initrd="$3"}'


class Image(NamedTuple):
    kernel: str
    initrds: list[str]


def read_survey(text: str) -> tuple[str, dict[str, Image]]:
    """The method, or "" if there is none, and the installed kernels by release."""
    lines = text.splitlines()
    files = {line.removeprefix("file ") for line in lines if line.startswith("file ")}
    images = {}
    for file in files:
        if found := re.fullmatch(r"/boot/vmlinu[xz]-(\d[\w.+~-]*)", file):
            names = ("initrd.img-{}", "initramfs-{}.img", "initrd-{}")
            initrds = [f"/boot/{name.format(found[1])}" for name in names]
            images[found[1]] = Image(file, [path for path in initrds if path in files][:1])

    entries: dict[str, dict[str, list[str]]] = {}
    for entry, key, value in re.findall(
        r"^(/boot/loader/.*?\.conf):(\w+) (.*)", text, re.MULTILINE
    ):
        entries.setdefault(entry, {}).setdefault(key, []).extend(value.split())
    listed = {
        keys["version"][0]: Image(_in_boot(keys["linux"])[0], _in_boot(keys.get("initrd", [])))
        for keys in entries.values()
        if keys.get("version") and _in_boot(keys.get("linux", []))
    }
    images = {
        release: image for release, image in (images | listed).items() if "rescue" not in release
    }
    if "grub" in lines and images:
        return "boot-loader entries" if listed else "GRUB", images
    return "kexec" if "kexec" in lines and images else "", images


def _in_boot(paths: list[str]) -> list[str]:
    """An entry's paths start at its partition, and may be GRUB variables such as $tuned_initrd."""
    return ["/boot" + p.removeprefix("/boot") for p in paths if re.fullmatch(r"/[\w.+~/-]+", p)]


def survey(rig: Rig) -> tuple[str, dict[str, Image]]:
    if rig.no_root:
        return "", read_survey(rig.shell.script(_METHODS))[1]
    return read_survey(rig.as_root(_METHODS))


def arm(rig: Rig, release: str, words: list[str]) -> str:
    """Makes the next boot this one. Returns the command that starts it."""
    method, images = survey(rig)
    if not method:
        raise HostError(f"The host has no way to boot a kernel once. {rig.no_root}")
    if release not in images:
        raise HostError(f"kernel: asked for {release}, found only {', '.join(sorted(images))}.")
    image = images[release]
    if method == "kexec":
        rig.as_root(_ARM_KEXEC, image.kernel, " ".join(words), *image.initrds[-1:], timeout=300)
        return KEXEC
    # GRUB's quoting is the shell's, and it puts quotes back around a value with spaces.
    quoted = shlex.join(word.replace('"', "") for word in words)
    rig.as_root(_ARM_GRUB, image.kernel, quoted, *image.initrds, timeout=300)
    return REBOOT


def disarm(rig: Rig) -> None:
    unload = "if grep -qs 1 /sys/kernel/kexec_loaded; then kexec -u; fi"
    rig.as_root(f"{_DISARM}\n{unload}", timeout=300)
