import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.analysis.stacks import MOST_FRAMES, folded, functions, read_folded, tree
from runs.errors import BadInput


def test_equal_stacks_add_up_and_a_frame_may_hold_spaces():
    text = "main;operator new 2\n\nmain;operator new\t1.5\r\nmain 1e2\n"
    assert read_folded(text) == {"main;operator new": 3.5, "main": 100}


def test_a_stack_that_is_too_deep_keeps_its_weight():
    assert read_folded("f;" * 500 + "g 7") == {";".join(["f"] * MOST_FRAMES): 7}


@pytest.mark.parametrize("line", ["main", "12", "main -1", "main nan", "main 1e999"])
def test_a_bad_line_is_named(line):
    with pytest.raises(BadInput, match="line 2 is not a folded stack"):
        read_folded(f"main 1\n{line}")


@given(st.dictionaries(st.from_regex(r"[a-c](;[a-c]){0,3}", fullmatch=True), st.integers(0, 10**9)))
def test_what_is_written_is_read(stacks):
    assert read_folded(folded(stacks)) == stacks


def test_a_flame_graph_has_both_weights_and_no_frame_too_narrow_to_see():
    stacks = {"main;write": 6000, "main;read": 3999, "main;speck": 1}
    children = [["read", 3999, 5, []], ["write", 6000, 0, []]]
    expected = ["all", 10000, 7, [["main", 10000, 7, children]]]
    assert tree(stacks, {"main;read": 5, "main;gone": 2}) == expected


def test_functions_are_ranked_by_growth_and_recursion_counts_once():
    rows = functions({"main;f;f": 5, "main;f;g": 9}, {"main;g": 8, "main;gone": 2})
    assert [(row["name"], row["growth"], row["total"]) for row in rows] == [
        ("f", 5, 14),
        ("g", 1, 9),
        ("gone", -2, 0),
    ]
