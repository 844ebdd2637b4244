"""PostgreSQL gives a stored 1e20 back as a whole number that is longer than 64 bits."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs import jsontext
from runs.models import Host, Variant
from tests.helpers import manage, post

HUGE = 2**64 + 1
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.text("aé\n"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner),
    max_leaves=8,
)


@given(JSON)
def test_what_is_written_is_read(value):
    assert json.loads(jsontext.dumps([value, HUGE])) == [value, HUGE]


@pytest.mark.parametrize("value", [1.2345678901234567e18, 1e20, 1e30])
def test_a_huge_value_comes_back_from_the_api_and_the_export(signed_in, value):
    client = signed_in()
    [run] = post("a", value, repetition=1)
    assert post("a", value, repetition=1) == [run]
    detail = client.get(f"/api/v1/runs/{run.pk}/").json()
    export = client.get(f"/api/v1/experiments/{run.experiment_id}/export.json").getvalue()
    for described in (detail, json.loads(export)["runs"][0]):
        assert float(described["measurements"][0]["metrics"]["qps"]) == value


def test_a_huge_number_in_other_stored_json_comes_back_from_the_api(signed_in):
    post("a", 1)
    Host.objects.update(facts={"limit": HUGE})
    Variant.objects.update(workload={"rows": HUGE})
    client = signed_in()
    assert client.get("/api/v1/hosts/").json()["results"][0]["facts"] == {"limit": HUGE}
    assert client.get("/api/v1/variants/").json()["results"][0]["workload"] == {"rows": HUGE}


@pytest.mark.django_db(transaction=True)
def test_a_backup_holds_every_digit(tmp_path):
    [run] = post("a", 1)
    run.state = {"counters": [HUGE]}
    run.save()
    manage("backup", tmp_path / "backup")
    assert f'"counters":[{HUGE}]'.encode() in gzip.decompress((tmp_path / "backup").read_bytes())
