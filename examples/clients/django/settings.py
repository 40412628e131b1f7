import os

INSTALLED_APPS: list[str] = ["photos"]
# The driver reads PGHOST, PGUSER and the like.
DATABASES: dict[str, dict[str, str]] = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]},
}
SHARD_ID: int = 5
