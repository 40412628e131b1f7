import os

INSTALLED_APPS: list[str] = ["pg_idgen", "photos"]
IDGEN_SHARD: int = 5
# The driver reads PGHOST, PGUSER and the like.
DATABASES: dict[str, dict[str, str]] = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]},
}
ROOT_URLCONF: str = "photos.api"
ALLOWED_HOSTS: list[str] = ["testserver"]
REST_FRAMEWORK: dict[str, None] = {"UNAUTHENTICATED_USER": None}
SECRET_KEY: str = "only for this example"
