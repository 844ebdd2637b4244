import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.ordering import in_natural_order, numbers_of, spelled_alike


@pytest.mark.parametrize(
    ("key", "ordered"),
    [
        ("kernel", "4.8 4.13 6.10-rc3 6.10"),
        ("version", "10.2 10.4 10.11"),
        ("settings.ratio", "1.10 1.5 2"),
        ("share", "0.25 0.5 1.5"),
        ("settings.pool", "512K 134217728 256M 1G"),
        ("variant", "night-9 night-10"),
    ],
)
def test_values_stand_in_their_natural_order(key, ordered):
    assert in_natural_order(key, ordered.split()[::-1]) == ordered.split()


@pytest.mark.parametrize("values", ["xfs ext4", "on off", "1G default", "f60e821e 94dc2c0e"])
def test_words_and_hashes_have_no_order(values):
    assert in_natural_order("label", values.split()) is None


def test_a_version_is_no_number_and_sizes_are_spelled_alike():
    assert numbers_of("version", ["5.6", "5.10"]) is None
    assert spelled_alike("settings.pool", ["134217728", "1G"]) == {"134217728": "128M", "1G": "1G"}


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 99)), min_size=2, unique=True))
def test_any_releases_sort_by_their_numbers(releases):
    def names(numbers):
        return [f"{major}.{minor}" for major, minor in numbers]

    assert in_natural_order("kernel", names(releases)) == names(sorted(releases))


@given(st.lists(st.text("0123456789.-rcKMG ", max_size=8), min_size=1, unique=True))
def test_an_order_loses_no_value(values):
    assert sorted(in_natural_order("label", values) or values) == sorted(values)
