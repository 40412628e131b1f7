from django.db import migrations

from pg_idgen.django import InstallIdgen


class Migration(migrations.Migration):
    initial = True
    operations = (InstallIdgen(),)
