from django.db import models
from django.db.models import Func, Value


class SnowflakeField(models.BigAutoField):
    """An automatic key that comes from its db_default, and not from an identity."""

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def get_default(self) -> None:
        return None


class Photo(models.Model):
    id = SnowflakeField(primary_key=True, db_default=Func(function="snowflake_next"))
    caption = models.TextField()


class Tag(models.Model):
    id = SnowflakeField(primary_key=True, db_default=Func(Value("js53"), function="snowflake_next_as"))
    name = models.TextField()
