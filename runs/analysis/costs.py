"""What a host did while it was measured, and what that comes to for each operation."""

from collections.abc import Mapping

from runs.results import Series

# Live telemetry and imported vmstat and iostat logs share these names. A chart for each.
QUANTITIES = {
    "cpu_user": ("User CPU", "% of all CPUs"),
    "cpu_system": ("System CPU", "% of all CPUs"),
    "cpu_iowait": ("IO wait", "% of all CPUs"),
    "cpu_steal": ("Steal", "% of all CPUs"),
    "db_cpu": ("The database's CPU", "% of one CPU"),
    "context_switches": ("Context switches", "per second"),
    "interrupts": ("Interrupts", "per second"),
    "run_queue": ("Run queue", "threads"),
    "reads": ("Reads", "per second"),
    "read_kib": ("Read", "KiB/s"),
    "writes": ("Writes", "per second"),
    "write_kib": ("Written", "KiB/s"),
    "discards": ("Discards", "per second"),
    "discard_kib": ("Discarded", "KiB/s"),
    "flushes": ("Flushes", "per second"),
    "queue_depth": ("Disk queue", "requests"),
    "await_ms": ("Disk latency", "ms"),
    "utilisation": ("Disk busy", "%"),
    "free_mib": ("Free memory", "MiB"),
    "cache_mib": ("Page cache", "MiB"),
    "swap_mib": ("Swap in use", "MiB"),
    "swap_kib": ("Swapping", "KiB/s"),
}
NO_DISCARDS = "this kernel or iostat has no discard counters, so TRIM counts as writes"
# The metrics that count operations, the most telling first, and the seconds that each spans.
_RATES = {"qps": 1, "tps": 1, "ops_per_s": 1, "rows_per_s": 1, "events_per_s": 1, "tpmc": 60}
_PER_OP = ("context_switches", "reads", "read_kib", "writes", "write_kib", "discard_kib", "flushes")
_SHARES = {
    "cpu_iowait": "iowait_percent",
    "cpu_steal": "steal_percent",
    "utilisation": "disk_busy_percent",
}
_US_IN_A_PERCENT = 1e4  # one percent of a CPU is this many microseconds a second


def rate_of(metrics: Mapping[str, float]) -> float:
    """Operations a second: queries, where the tool counts them. Zero if no metric tells."""
    for name, seconds in _RATES.items():
        if name in metrics:
            return metrics[name] / seconds
    return 0


def means_of(series: Series) -> dict[str, float]:
    """The mean of each quantity, over the intervals in which it is known."""
    means = {}
    for name, values in series.items():
        known = [value for value in values if value is not None]
        if known:
            means[name] = sum(known) / len(known)
    return means


def costs(means: Mapping[str, float], rate: float) -> dict[str, float]:
    """The metrics that follow from the quantities' means, and from `rate` operations a second.

    `means` also holds the number of CPUs, as `cpus`, if that is known.
    """
    metrics = _whatever_the_rate(means)
    if rate:
        for name in _PER_OP:
            if name in means:
                metrics[f"{name}_per_op"] = means[name] / rate
        metrics |= _cpu_per_operation(means, rate)
    return metrics


def _whatever_the_rate(means: Mapping[str, float]) -> dict[str, float]:
    metrics = {}
    for quantity, metric in _SHARES.items():
        if quantity in means:
            metrics[metric] = means[quantity]
    ios = means.get("reads", 0) + means.get("writes", 0)
    if ios and "context_switches" in means:
        metrics["context_switches_per_io"] = means["context_switches"] / ios
    if "cpus" not in means:  # then a share of them is all that can be said
        for quantity in ("cpu_user", "cpu_system"):
            if quantity in means:
                metrics[f"{quantity}_percent"] = means[quantity]
    return metrics


def _cpu_per_operation(means: Mapping[str, float], rate: float) -> dict[str, float]:
    metrics = {}
    if means.keys() >= {"cpus", "cpu_user", "cpu_system"}:
        user = means["cpu_user"] * means["cpus"] * _US_IN_A_PERCENT / rate
        system = means["cpu_system"] * means["cpus"] * _US_IN_A_PERCENT / rate
        metrics["cpu_us_per_op"] = user + system
        metrics["cpu_user_us_per_op"] = user
        metrics["cpu_system_us_per_op"] = system
    for quantity in ("db_cpu", "client_cpu"):
        if quantity in means:
            metrics[f"{quantity}_us_per_op"] = means[quantity] * _US_IN_A_PERCENT / rate
    return metrics
