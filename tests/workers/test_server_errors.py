"""A failure is reported with the lines that explain it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import plan, run_plan
from tests.servers import program
from workers.shell.jobs import gist


def test_a_wrong_postgresql_setting_is_named_with_the_servers_hint(ssh_box):
    program("initdb", "postgresql")
    [run] = run_plan(plan(database="postgresql", settings={"wal_level": "fast"}))
    assert 'invalid value for parameter "wal_level": "fast"' in run.error
    assert "Available values: minimal, replica, logical" in run.error


@pytest.mark.parametrize(
    "explained",
    [
        [
            '[7] LOG:  unrecognized configuration parameter "shared_bufers"',
            '[7] FATAL:  configuration file "postgresql.conf" contains errors',
        ],
        [
            "[7] FATAL:  could not map anonymous shared memory: Cannot allocate memory",
            "[7] HINT:  This error usually means that the request exceeded available memory",
        ],
        [
            '[7] LOG:  could not bind IPv4 address "127.0.0.1": Address already in use',
            "[7] HINT:  Is another postmaster already running on port 20000?",
            '[7] WARNING:  could not create listen socket for "127.0.0.1"',
            "[7] FATAL:  could not create any TCP/IP sockets",
        ],
        [
            'ERROR:  invalid input syntax for type integer: "x"',
            'CONTEXT:  COPY t, line 3, column id: "x"',
        ],
    ],
)
def test_an_error_comes_with_what_postgresql_says_around_it(explained):
    output = "\n".join(["progress", *explained, "[7] LOG:  database system is shut down"])
    assert gist(output).splitlines() == explained


def test_a_long_log_does_not_crowd_out_the_first_error():
    log = []
    for number in range(200):
        log.append(f"LOG:  checkpoint {number} {'.' * 300}")
    log.append("PANIC:  No space left on device")
    for number in range(200):
        log += [f"LOG:  client {number} {'.' * 300}", f"FATAL:  client {number} is refused"]
    assert "PANIC:  No space left on device" in gist("\n".join(log))


@given(st.lists(st.sampled_from(["LOG:  a", "HINT:  b", "FATAL:  c", "ERROR d", "e", ""])))
def test_the_gist_is_made_of_the_outputs_lines_and_has_its_errors(lines):
    kept = set(gist("\n".join(lines)).splitlines())
    assert kept <= set(lines)
    assert set(lines) & {"FATAL:  c", "ERROR d"} <= kept
