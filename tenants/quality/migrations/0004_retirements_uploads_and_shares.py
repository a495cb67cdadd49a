import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from more_itertools import chunked

import tenants.fields
import tenants.ids
from tenants.redaction import link_without_credentials

AT_A_TIME = 1000


def remove_credentials(apps, schema_editor):
    """Remove the passwords and secret parameters that release 0.1.0 stored in results' links."""
    Result = apps.get_model("quality", "ValidationResult")
    suspect = Result.objects.filter(url__regex="[@=]").values_list("id", "url")
    changed = (
        Result(id=id, url=clean)
        for id, url in suspect.iterator(AT_A_TIME)
        if (clean := link_without_credentials(url)) != url
    )
    for results in chunked(changed, AT_A_TIME):
        Result.objects.bulk_update(results, ["url"])


class Migration(migrations.Migration):
    dependencies = [
        ("assets", "0002_former_names_and_expiry"),
        ("quality", "0003_learn_from_stored_results"),
    ]

    operations = [
        migrations.CreateModel(
            name="Retirement",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("validation", models.CharField(max_length=255)),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), help_text="Null for all checks.", null=True, size=None
                    ),
                ),
                ("connection", models.TextField(help_text="Null for all connections.", null=True)),
                ("at", models.DateTimeField(help_text="Outcomes before this time stopped counting.")),
                ("history_before", tenants.fields.LargeJSONField()),
                ("description", models.TextField(help_text="The checks' names and statuses, the worst first.")),
                ("reason", models.TextField(blank=True)),
                ("created_by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="UploadReport",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_by", models.TextField()),
                ("datasource", models.TextField()),
                ("files", models.TextField(help_text="Their names.")),
                ("changed", models.BooleanField()),
                ("warnings", models.JSONField(default=list)),
                (
                    "tables",
                    models.JSONField(default=list, help_text="The worst first, and only as many as the page shows."),
                ),
                ("counts", models.JSONField(default=dict, help_text="Of all its tables, by their status afterwards.")),
                (
                    "described",
                    models.IntegerField(default=0, help_text="The tables whose columns the files described."),
                ),
            ],
            options={
                "verbose_name": "upload",
            },
        ),
        migrations.AlterField(
            model_name="assetevent",
            name="type",
            field=models.CharField(
                choices=[
                    ("status_changed", "Status Changed"),
                    ("check_retired", "Check Retired"),
                    ("check_restored", "Check Restored"),
                    ("failure_replaced", "Failure Replaced"),
                    ("failure_kept", "Failure Kept"),
                    ("abandoned", "Abandoned"),
                    ("abandonment_cleared", "Abandonment Cleared"),
                    ("renamed", "Renamed"),
                    ("merged", "Merged"),
                    ("waiver_started", "Waiver Started"),
                    ("waiver_ended", "Waiver Ended"),
                    ("validity_changed", "Validity Changed"),
                ],
                max_length=30,
            ),
        ),
        migrations.AddIndex(
            model_name="assetevent",
            index=models.Index(fields=["asset", "at"], name="event_by_asset_and_time"),
        ),
        migrations.AddIndex(
            model_name="assetevent",
            index=models.Index(fields=["at"], name="event_by_time"),
        ),
        migrations.AddField(
            model_name="retirement",
            name="asset",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="retirements", to="assets.dataasset"
            ),
        ),
        migrations.AlterField(
            model_name="assetevent",
            name="type",
            field=models.CharField(
                choices=[
                    ("status_changed", "Status Changed"),
                    ("check_retired", "Check Retired"),
                    ("check_restored", "Check Restored"),
                    ("failure_replaced", "Failure Replaced"),
                    ("failure_kept", "Failure Kept"),
                    ("abandoned", "Abandoned"),
                    ("abandonment_cleared", "Abandonment Cleared"),
                    ("renamed", "Renamed"),
                    ("merged", "Merged"),
                    ("waiver_started", "Waiver Started"),
                    ("waiver_ended", "Waiver Ended"),
                    ("validity_changed", "Validity Changed"),
                    ("badge_repaired", "Badge Repaired"),
                ],
                max_length=30,
            ),
        ),
        migrations.AddField(
            model_name="validation",
            name="share",
            field=tenants.fields.LargeJSONField(
                help_text="What its checks last added up to. Clear it if you change the history.", null=True
            ),
        ),
        migrations.RunPython(remove_credentials, migrations.RunPython.noop),
    ]
