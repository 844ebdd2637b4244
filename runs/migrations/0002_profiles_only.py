from django.apps.registry import Apps
from django.db import migrations, models


def mark_profile_runs(apps: Apps, schema_editor: object) -> None:
    """Runs that only took profiles give their repetition numbers back."""
    runs = apps.get_model("runs", "Run").objects.filter(options__has_key="profile_only")
    runs.update(profiles_only=True, repetition=0)


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="run",
            name="run_unique",
        ),
        migrations.AddField(
            model_name="run",
            name="profiles_only",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("profiles_only", False)),
                fields=("variant", "host", "repetition"),
                name="run_unique",
            ),
        ),
        migrations.RunPython(mark_profile_runs, migrations.RunPython.noop),
    ]
