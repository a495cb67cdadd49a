from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0002_notifications_and_audit"),
    ]

    operations = [
        migrations.AddField(
            model_name="watch",
            name="contested_announced",
            field=models.BooleanField(default=False),
        ),
        migrations.RemoveField(
            model_name="watch",
            name="test_at",
        ),
    ]
