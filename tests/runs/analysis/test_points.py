from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from runs.analysis.facts import RunFacts
from runs.analysis.points import choices, points_along
from runs.analysis.strands import strands_of
from runs.tracks.commits import range_url

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
HASHES = ["f60e821e", "94dc2c0e", "1234567", "0a1b2c3d"]


def runs_with(all_conditions, days=()):
    runs = []
    for index, given in enumerate(all_conditions):
        given = dict(given)
        host = given.pop("host", "box")
        variant = given.pop("variant", str(given))
        runs.append(RunFacts(index, variant, host, 1, "succeeded", given, given))
    for run, day in zip(runs, days, strict=False):
        if day is not None:
            run.started_at = MONDAY + timedelta(day)
    return runs


@pytest.mark.parametrize(
    ("key", "ordered"),
    [("kernel", "4.8 4.13 6.10-rc3 6.10"), ("settings.pool", "128M 512M 1G"), ("night", "9 10 11")],
)
def test_numbers_sizes_and_versions_sort_naturally_whatever_their_dates(key, ordered):
    runs = runs_with([{key: value} for value in reversed(ordered.split())], days=range(4))
    assert points_along(runs, key).names == ordered.split()


def test_days_without_a_year_go_on_through_a_new_year():
    nights = ["next-1230", "next-1231", "next-0102", "next-0103"]
    assert points_along(runs_with({"kernel": name} for name in nights), "kernel").names == nights
    late = ["next-0806", "next-0901", "next-0807"]
    runs = runs_with({"kernel": name} for name in late)
    assert points_along(runs, "kernel").names == sorted(late)


def test_a_name_is_preferred_to_a_hash_only_if_it_gives_the_same_points():
    def default(kernels):
        pairs = zip(kernels, HASHES, strict=True)
        return choices(runs_with({"kernel": one, "revision": other} for one, other in pairs))[0]

    assert default(["6.1", "6.2", "6.3", "6.4"]).along == "kernel"
    assert default(["6.1", "6.3", "6.2", "6.4"]).along == "revision"


def test_hashes_go_by_their_date_else_by_their_start_else_by_arrival():
    plain = [{"revision": name} for name in HASHES]
    dates = [
        "2026-01-04",
        "2026-01-02 23:00:00 -0200",
        "1767225600",
        "Sat Jan 3 00:00:00 2026 +0000",
    ]
    dated = [given | {"revision_date": date} for given, date in zip(plain, dates, strict=True)]

    def order(runs):
        points = points_along(runs, "revision")
        return points.order, [HASHES.index(name) for name in points.names]

    assert order(runs_with(dated, days=range(4))) == ("revision_date", [2, 3, 1, 0])
    assert order(runs_with(plain, days=[3, 1, 2, 0])) == ("start", [3, 1, 2, 0])
    assert order(runs_with(plain, days=[3, 1, None, 4])) == ("start", [1, 0, 2, 3])
    assert order(runs_with(plain)) == ("arrival", [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("key", "pattern", "is_history"),
    [
        ("kernel", "6.{}", True),
        ("kernel", "next-08{:02}", True),
        ("database", "mariadb 10.{}.1", True),
        ("revision", "{:07x}a", True),
        ("ci_build", "{}", True),
        ("rocksdb", "9.{}.0", True),
        ("measured", "2026-01-{:02}", True),
        ("variant", "night {}", True),
        ("variant", "6.{}", True),
        ("settings.innodb_buffer_pool_size", "{}G", False),
        ("settings.format_version", "{}", False),
        ("buffer_pool", "{}G", False),
        ("buffer_pool", "1.{}GB", False),
        ("bytes", "{}00000000", False),
        ("theta", "1.{}", False),
        ("cpus_online", "{}", False),
        ("database", "fork{} 1.0", False),
        ("boot_params", "mem={}G", False),
        ("variant", "v{}", False),
        ("variant", "theta=1.{}", False),
    ],
)
def test_a_history_is_told_from_a_sweep(key, pattern, is_history):
    runs = runs_with([{"variant": f"{n}", key: pattern.format(n)} for n in range(1, 13)])
    assert choices(runs)[0].opens_as_a_track == is_history


def test_any_number_that_grows_day_by_day_is_a_history():
    runs = runs_with([{"pipeline": str(n * 17)} for n in range(12)], days=range(12))
    assert choices(runs)[0].is_history


@pytest.mark.parametrize("third", ["settings.c", "kernel"])
def test_a_grid_is_no_history(third):
    grid = product("123", "1234", ["6.1", "6.2", "6.3", "6.4", "6.5"])
    runs = runs_with([{"settings.a": a, "b": b, third: c} for a, b, c in grid])
    assert [points.is_history for points in choices(runs)] == [False] * 3


def test_the_default_is_the_longest_history_and_never_a_revisions_date():
    runs = runs_with(
        {"revision": f"{n // 2:07x}a", "revision_date": f"2026-01-{n + 1:02}", "pool": f"{n}G"}
        for n in range(20)
    )
    assert [points.along for points in choices(runs)] == ["revision", "pool"]


def strand_names(conditions_at, nights=12):
    runs = runs_with(
        {"night": str(night)} | given for night in range(nights) for given in conditions_at(night)
    )
    return [strand.name for strand in strands_of(points_along(runs, "night"))]


def test_a_condition_that_changes_only_with_the_point_splits_no_line():
    assert strand_names(lambda night: [{"kernel": f"6.{night}", "tool": f"{night > 5}"}]) == [""]


def test_hosts_workloads_and_conditions_that_meet_at_a_point_split_lines():
    assert strand_names(lambda night: [{"host": "ab"[night > 5]}]) == ["a", "b"]
    assert strand_names(lambda night: [{"workload.rows": "12"[night > 5]}]) == ["rows=1", "rows=2"]
    both = strand_names(lambda night: [{"fs": fs, "job": f"{night}{fs}"} for fs in "xy"])
    assert both == ["fs=x", "fs=y"]


def test_conditions_that_take_turns_split_lines():
    assert strand_names(lambda night: [{"fs": "xy"[night % 2]}]) == ["fs=x", "fs=y"]


@pytest.mark.parametrize(
    ("repository", "url"),
    [
        ("https://me:secret@github.com/a/b.git", "https://github.com/a/b/compare/v1...x%2Fy"),
        ("git@gitlab.example.org:a/b.git", "https://gitlab.example.org/a/b/-/compare/v1...x%2Fy"),
        ("git://git.kernel.org/l.git", "https://git.kernel.org/l.git/log/?qt=range&q=v1..x%2Fy"),
        ("javascript://x/%0aalert(1)", ""),
        ("/srv/linux", ""),
        ("http://[", ""),
    ],
)
def test_a_range_of_commits_has_a_web_address_or_none(repository, url):
    assert range_url(repository, "v1", "x/y") == url
