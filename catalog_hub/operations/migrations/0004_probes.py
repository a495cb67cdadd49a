from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("operations", "0003_verified_badges")]

    operations = [migrations.RemoveField("watch", "test_at")]
