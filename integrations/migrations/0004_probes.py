from django.db import migrations, models

# Knowledge Catalog has only outbound runs, which did not count as a sync.
DATE_LAST_EXPORTS = """
UPDATE catalog_integrations SET last_synced_at = (
    SELECT max(finished_at) FROM integrations_syncrun
    WHERE integration_id = catalog_integrations.id AND status = 'succeeded' AND NOT dry_run
) WHERE kind = 'knowledge_catalog'
"""


class Migration(migrations.Migration):
    dependencies = [("integrations", "0003_verified_badges")]

    operations = [
        migrations.AddField(
            "catalogintegration",
            "test_at",
            models.DateTimeField(editable=False, help_text="When a worker is to test the connection.", null=True),
        ),
        migrations.AddField("catalogintegration", "test_failures", models.IntegerField(default=0, editable=False)),
        migrations.AddField("catalogintegration", "test_held", models.BooleanField(default=False, editable=False)),
        migrations.AddField("catalogintegration", "test_error", models.TextField(blank=True, editable=False)),
        migrations.AddField(
            "lane",
            "probed",
            models.BooleanField(default=False, help_text="It has no work, and the connection was tested since."),
        ),
        migrations.AddField(
            "lane",
            "test_fails_too",
            models.BooleanField(default=False, help_text="The connection test meets its error too."),
        ),
        migrations.RunSQL(DATE_LAST_EXPORTS, migrations.RunSQL.noop),
    ]
