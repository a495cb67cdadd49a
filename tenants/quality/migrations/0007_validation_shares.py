from django.db import migrations

import tenants.fields


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0006_remove_credentials"),
    ]

    operations = [
        migrations.AddField(
            model_name="validation",
            name="share",
            field=tenants.fields.LargeJSONField(
                help_text="What its checks last added up to. Clear it if you change the history.", null=True
            ),
        ),
    ]
