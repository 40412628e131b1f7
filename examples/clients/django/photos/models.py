from django.db import models
from pg_idgen.django import SnowflakeField


class Photo(models.Model):
    id = SnowflakeField(primary_key=True, prefix="photo")
    caption = models.TextField()


class Comment(models.Model):
    id = SnowflakeField(primary_key=True)
    photo = models.ForeignKey(Photo, models.CASCADE, related_name="comments")


class Tag(models.Model):
    id = SnowflakeField(primary_key=True, layout="js53")
    name = models.TextField()
