from django.db import models
from pg_idgen.django import SnowflakeField


class Photo(models.Model):
    id = SnowflakeField(primary_key=True)
    caption = models.TextField()


class Tag(models.Model):
    id = SnowflakeField(primary_key=True, layout="js53")
    name = models.TextField()
