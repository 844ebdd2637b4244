"""What the launch form's preset buttons do to a plan."""

from typing import Any

from benchsite.pages.plan_form import preset_options
from runs.workloads import all_workloads
from runs.workloads.base import Preset, Workload

PLAIN = Preset("Defaults", 3, {})  # for a workload that has no presets


def apply_preset(
    plan: dict[str, Any], kind: type[Workload], number: int, earlier: str | None
) -> Preset:
    """Puts a preset in place of the one titled `earlier`. If that is unknown, of any."""
    for workload in all_workloads().values():
        for other in workload.presets:
            if earlier in (None, other.title):
                _take_out(plan, other.plan)
    preset = PLAIN
    if number < len(kind.presets):
        preset = kind.presets[number]
    plan["workload"] = preset_options(kind, preset)
    plan["repetitions"] = preset.repetitions
    for key, value in preset.plan.items():
        if isinstance(value, dict):
            plan[key] = plan.get(key, {}) | value
        else:
            plan[key] = value
    return preset


def _take_out(table: dict[str, Any], brought: dict[str, Any]) -> None:
    """Removes what a preset brought, but not a value that has been changed since."""
    for key, value in brought.items():
        if table.get(key) == value:
            del table[key]
        elif isinstance(value, dict) and key in table:
            _take_out(table[key], value)
