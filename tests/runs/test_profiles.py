import pytest

from runs import profiles
from runs.errors import BadInput
from runs.results import Cell
from tests.helpers import post

pytestmark = pytest.mark.django_db


def taken(stacks, kind="cpu", **more):
    [run] = post("a", 1)
    return profiles.store(run, Cell("t", 1), kind, stacks, **more)


def test_profiles_are_compared_in_their_unit_only_if_both_have_a_scale():
    scaled = taken({"main;f": 3, "main;g": 1}, scale=2)
    for other_scale, unit, weights in [
        (10, "µs per operation", (6, 10)),
        (None, "% of the profile", (75, 100)),
    ]:
        view = profiles.viewed(scaled, taken({"main;f": 1}, scale=other_scale))
        [row] = [row for row in view["functions"] if row["name"] == "f"]
        assert (view["unit"], (row["own"], row["baseline_own"])) == (unit, weights)


def test_waits_are_ranked_by_the_function_that_waited():
    waits = taken({"main;commit;pthread_cond_wait;__futex": 1}, kind="waits")
    assert [row["name"] for row in profiles.viewed(waits, None)["functions"]] == ["commit"]
    with pytest.raises(BadInput, match="two profiles of one kind"):
        profiles.viewed(waits, taken({"main": 1}))
