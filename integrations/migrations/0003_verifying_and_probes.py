from typing import Any

from django.db import migrations, models


def add_verify_lanes(apps: Any, _: Any) -> None:
    Lane, integrations = apps.get_model("integrations", "Lane"), apps.get_model("integrations", "CatalogIntegration")
    Lane.objects.bulk_create(Lane(integration=each, direction="verify") for each in integrations.objects.only("id"))


# Knowledge Catalog has only outbound runs, which did not count as a sync.
DATE_LAST_EXPORTS = """
UPDATE catalog_integrations SET last_synced_at = (
    SELECT max(finished_at) FROM integrations_syncrun
    WHERE integration_id = catalog_integrations.id AND status = 'succeeded' AND NOT dry_run
) WHERE kind = 'knowledge_catalog'
"""


class Migration(migrations.Migration):
    dependencies = [
        ("integrations", "0002_ordinary_words"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="delivery",
            name="in_doubt_until",
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="deleting",
            field=models.BooleanField(
                default=False, editable=False, help_text="It goes once its badges are taken back."
            ),
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="relink_after",
            field=models.UUIDField(
                editable=False,
                help_text="The endpoint has changed, and the links of the assets after this id are yet to be confirmed.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="placement",
            name="finding",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "None"),
                    ("repairing", "Repairing"),
                    ("repaired", "Repaired"),
                    ("contested", "Contested"),
                    ("taken", "Taken"),
                    ("unreadable", "Unreadable"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="placement",
            name="finding_note",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="placement",
            name="repaired_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="placement",
            name="repairs",
            field=models.IntegerField(default=0, help_text="Those that followed closely on each other."),
        ),
        migrations.AddField(
            model_name="placement",
            name="taken_back",
            field=models.BooleanField(default=False, help_text="The last write removed the badge."),
        ),
        migrations.AddField(
            model_name="placement",
            name="verified_at",
            field=models.DateTimeField(help_text="When the catalog was last seen to show it as it should.", null=True),
        ),
        migrations.AddField(
            model_name="placement",
            name="verify_at",
            field=models.DateTimeField(help_text="When to read the badge back, without waiting for a run.", null=True),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="run_id",
            field=models.UUIDField(help_text="The export or verify run that queued it.", null=True),
        ),
        migrations.AlterField(
            model_name="lane",
            name="direction",
            field=models.CharField(
                choices=[("inbound", "Inbound"), ("outbound", "Outbound"), ("verify", "Verify")], max_length=10
            ),
        ),
        migrations.AlterField(
            model_name="syncrun",
            name="direction",
            field=models.CharField(
                choices=[("inbound", "Inbound"), ("outbound", "Outbound"), ("verify", "Verify")], max_length=10
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(
                condition=models.Q(("verify_at__isnull", False)),
                fields=["integration", "verify_at"],
                name="placement_to_verify",
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(
                condition=models.Q(("finding", "contested")), fields=["integration"], name="placement_contested"
            ),
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="test_at",
            field=models.DateTimeField(editable=False, help_text="When a worker is to test the connection.", null=True),
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="test_failures",
            field=models.IntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="test_held",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="catalogintegration",
            name="test_error",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="lane",
            name="probed",
            field=models.BooleanField(default=False, help_text="It has no work, and the connection was tested since."),
        ),
        migrations.AddField(
            model_name="lane",
            name="test_fails_too",
            field=models.BooleanField(default=False, help_text="The connection test meets its error too."),
        ),
        migrations.RunSQL(DATE_LAST_EXPORTS, migrations.RunSQL.noop),
        migrations.RunPython(add_verify_lanes),
    ]
