"""Bytes become the text that was written, and a slip in one file stops a whole folder."""

import pytest

from runs.errors import BadInput
from runs.importing.files import read_files
from runs.importing.reading import decode
from runs.importing.unpacking import File

HEADER = "variant,test,metric,value\n"
WESTERN = ["µs", "Zürich", "é", "4×8", "a – b", "“x”", "±", "½", "°C", "€", "ÉTÉ"]
OTHER = ["a→b", "≥ 5", "−3%", "🚀", "naïve ✓", "点查询", "чтение", "한글"]


def table(name, rows):
    return HEADER + "".join(f"{name},t{row},qps,{row}\n" for row in range(rows))


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize(
    "encoding, names",
    [
        ("utf-8", WESTERN + OTHER),
        ("utf-8-sig", WESTERN + OTHER),
        ("utf-16", WESTERN + OTHER),
        ("utf-16-le", WESTERN + OTHER),
        ("utf-16-be", WESTERN + OTHER),
        ("cp1252", WESTERN),
    ],
)
def test_a_name_is_read_as_it_was_written(encoding, names, rows):
    for name in names:
        text = table(name, rows)
        assert decode(text.encode(encoding)) == text


def test_a_setting_that_names_a_charset_does_not_choose_the_encoding():
    text = "# charset: cp1252\n" + table("é", 1)
    assert decode(text.encode()) == text


def test_what_is_not_text_is_refused_with_a_remedy():
    with pytest.raises(BadInput, match=r"not a text file.*save it as UTF-8"):
        decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + bytes(64))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a,t,qps,fast\n",
        HEADER + "a,t,qps,1,stray\n",
        '{"fio version": "fio-3.33", "jobs": [',
        '{"fio version": "fio-3.33", "jobs": [1]}',
    ],
)
def test_a_slip_in_a_known_format_is_never_passed_over(text):
    with pytest.raises(BadInput, match=r"folder/slip: line \d"):
        read_files([File("folder/slip", text.encode(), optional=True)], {})


def test_a_file_that_holds_no_results_is_passed_over():
    [notes] = read_files([File("folder/notes", b"Remember the fans.", optional=True)], {})
    assert "unknown format" in notes.problem
