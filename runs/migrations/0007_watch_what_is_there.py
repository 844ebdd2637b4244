"""Has the workers look at every experiment, and keep quiet about the shifts that it has already."""

from typing import Any

from django.db import migrations
from django.db.models import Max
from django.utils import timezone

# A study may have been renamed, but the name of the file that it came from stays.
STUDY_FILES = [
    "io-schedulers.csv",
    "mariadb-versions.csv",
    "meltdown-i3.csv",
    "meltdown-i5.csv",
    "meltdown-mariadb.csv",
    "meltdown-storage.csv",
    "nehalem-scaling.csv",
    "nehalem-topology.csv",
]


def watch_every_experiment(apps: Any, _: Any) -> None:
    experiments = apps.get_model("runs", "Experiment").objects
    watch = apps.get_model("runs", "Watch")
    studies = experiments.filter(imports__name__in=STUDY_FILES).exclude(credit="")
    study_ids = set(studies.values_list("id", flat=True))
    watches = []
    for pk, newest_run in experiments.values_list("id").annotate(Max("runs__id")):
        watches.append(
            watch(
                experiment_id=pk,
                is_a_study=pk in study_ids,
                changed_at=timezone.now(),
                upgraded_at_run=newest_run or 0,
            )
        )
    watch.objects.bulk_create(watches, batch_size=500, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_shifts")]
    operations = [migrations.RunPython(watch_every_experiment, migrations.RunPython.noop)]
