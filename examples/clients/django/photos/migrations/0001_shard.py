from django.conf import settings
from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.RunSQL([("SELECT idgen_set_shard(%s)", [settings.SHARD_ID])], migrations.RunSQL.noop),
    ]
