import csv

import pytest

from runs.models import Experiment
from runs.studies import STUDIES, load_studies
from tests.helpers import compared, manage, shared

pytestmark = pytest.mark.django_db


def test_all_190_printed_ratios_come_out():
    printed = list(csv.DictReader(shared("studies/printed-ratios.csv").read_text().splitlines()))
    ours = {}
    for study, baseline in {(row["study"], row["baseline"]) for row in printed}:
        manage("import_results", shared(f"studies/{study}.csv"), "--experiment", study)
        for cell in compared(study, "--baseline", baseline)["cells"]:
            ours[study, cell["test"], str(cell["threads"]), cell["variant"], baseline] = cell
    assert len(printed) == 190
    for *key, ratio in (row.values() for row in printed):
        assert ours[tuple(key)]["ratio"] == pytest.approx(float(ratio), abs=0.001)
        assert (ours[tuple(key)]["verdict"], ours[tuple(key)]["low"]) == ("unreplicated", None)


@pytest.mark.parametrize(
    "study, baseline, ratio",
    [(0, "pti disabled", 0.9829), (0, "old kernel", 0.984), (1, "pti disabled", 0.9974)],
)
def test_geometric_means(study, baseline, ratio):
    load_studies()
    summary = compared(STUDIES[study].name, "--baseline", baseline)["summary"][0]
    assert (summary["variant"], round(summary["ratio"], 4)) == ("pti enabled", ratio)


def test_every_study_is_credited_and_its_export_imports_back(tmp_path):
    load_studies()
    assert Experiment.objects.exclude(credit="").count() == 8
    for study in STUDIES:
        (tmp_path / study.file).write_text(manage("export_results", study.name))
        manage("import_results", tmp_path / study.file, "--experiment", study.file)
        assert Experiment.objects.get(name=study.file).credit == study.credit
        before = compared(study.name)
        after = compared(study.file, "--metric", before["metric"])
        assert after["baseline"] == before["baseline"]
        assert sorted(map(str, after["cells"])) == sorted(map(str, before["cells"]))
