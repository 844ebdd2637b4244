from django.db import migrations, models

import runs.models.measurements


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0003_scratch_identity"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="completed",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="measurement",
            name="errors",
            field=runs.models.measurements.Numbers(blank=True, default=dict),
        ),
        migrations.AlterField(
            model_name="measurement",
            name="metrics",
            field=runs.models.measurements.Numbers(),
        ),
    ]
