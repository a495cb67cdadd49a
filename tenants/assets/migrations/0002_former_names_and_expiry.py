import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import tenants.fields
import tenants.ids


class Migration(migrations.Migration):
    dependencies = [
        ("assets", "0001_initial"),
    ]

    operations = [
        migrations.RenameField(
            model_name="dataasset",
            old_name="own",
            new_name="hub_metadata",
        ),
        migrations.RenameField(
            model_name="assetlink",
            old_name="said",
            new_name="catalog_metadata",
        ),
        migrations.AlterField(
            model_name="dataasset",
            name="hub_metadata",
            field=tenants.fields.LargeJSONField(default=dict, editable=False, help_text="What users and uploads said."),
        ),
        migrations.AlterField(
            model_name="dataasset",
            name="columns",
            field=tenants.fields.LargeJSONField(blank=True, default=list),
        ),
        migrations.AlterField(
            model_name="assetlink",
            name="catalog_metadata",
            field=tenants.fields.LargeJSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="assetlink",
            name="mentions",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                default=list,
                help_text="Other objects that its metadata rests on.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="dataasset",
            name="abandoned_at",
            field=models.DateTimeField(editable=False, help_text="When dbt stopped building it.", null=True),
        ),
        migrations.AddField(
            model_name="dataasset",
            name="abandoned_reason",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=512)),
                ("folded_name", models.TextField(db_index=True)),
                (
                    "asset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="former_names", to="assets.dataasset"
                    ),
                ),
                (
                    "datasource",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="assets.datasource"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="dataasset",
            name="overdue",
            field=models.BooleanField(
                default=False, editable=False, help_text="A check that is not waived is overdue."
            ),
        ),
        migrations.AddField(
            model_name="dataasset",
            name="status_since",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="dataasset",
            name="trouble_digest",
            field=models.CharField(blank=True, editable=False, help_text="Of what does not pass.", max_length=32),
        ),
        migrations.AddField(
            model_name="dataasset",
            name="waived",
            field=models.BooleanField(default=False, editable=False, help_text="A waiver covers one of its failures."),
        ),
    ]
