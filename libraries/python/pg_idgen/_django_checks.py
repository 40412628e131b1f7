"""The setting IDGEN_SHARD, and Django's system checks for what would fail later."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, connections, models, router

from ._layout import Field, Layout, parse_layout

if TYPE_CHECKING:
    from .django import SnowflakeField

_HIGHEST_NUMBER: int = 8191


def shard_numbers() -> dict[str, int]:
    """Each database's number, by its alias. Raises ValueError if IDGEN_SHARD is not valid."""
    setting: Any = getattr(settings, "IDGEN_SHARD", None)
    if setting is None:
        return {}
    numbers: dict[str, int] = {}
    for alias, written in (setting if isinstance(setting, dict) else {DEFAULT_DB_ALIAS: setting}).items():
        # A value from the environment is text.
        if not str(written).strip().isdecimal() or int(written) > _HIGHEST_NUMBER:
            raise ValueError(f"IDGEN_SHARD must be a number from 0 to {_HIGHEST_NUMBER}, not {written!r}.")
        if alias not in settings.DATABASES:
            raise ValueError(f"IDGEN_SHARD names the database {alias!r}, which is not in DATABASES.")
        if int(written) in numbers.values():
            raise ValueError(f"IDGEN_SHARD gives the number {written} to two databases, whose IDs would then repeat.")
        numbers[alias] = int(written)
    return numbers


def check_field(field: "SnowflakeField") -> Iterator[checks.CheckMessage]:
    if not apps.is_installed("pg_idgen"):
        yield checks.Warning(
            "A new database will lack snowflake_next(), unless each app's migrations depend on one that installs it.",
            hint="Add 'pg_idgen' to INSTALLED_APPS.",
            obj=field,
            id="pg_idgen.W001",
        )
    alias: str = router.db_for_write(field.model)
    if connections[alias].vendor != "postgresql":
        yield checks.Error(
            f"A SnowflakeField needs PostgreSQL, and the database {alias!r} is {connections[alias].display_name}.",
            obj=field,
            id="pg_idgen.E001",
        )


def _check_numbers(keys: list["SnowflakeField"]) -> Iterator[checks.CheckMessage]:
    if not hasattr(settings, "IDGEN_SHARD"):
        yield checks.Warning(
            "IDGEN_SHARD is not set, so a new database will issue no snowflakes.",
            hint="Set it to a number under 32 that no other database of yours has, or to None if you number them.",
            id="pg_idgen.W002",
        )
    try:
        highest: int = max(shard_numbers().values(), default=0)
    except ValueError as error:
        yield checks.Error(str(error), id="pg_idgen.E002")
        return
    for key in keys:
        layout: Layout = parse_layout(key.layout or "idgen")
        narrow: list[Field] = [part for part in (layout.shard, layout.node) if part.bits and highest >> part.bits]
        if narrow:
            yield checks.Error(
                f"IDGEN_SHARD is {highest}, and the layout {key.layout!r} needs a number under {1 << narrow[-1].bits}.",
                obj=key,
                id="pg_idgen.E003",
            )


def _check_prefixes(keys: list["SnowflakeField"]) -> Iterator[checks.CheckMessage]:
    first_users: dict[str, SnowflakeField] = {}
    for key in keys:
        if key.prefix is not None and first_users.setdefault(key.prefix, key) is not key:
            yield checks.Warning(
                f"{first_users[key.prefix]} also has the prefix {key.prefix!r}, so each would accept the other's IDs.",
                obj=key,
                id="pg_idgen.W003",
            )


def _check_generic_keys() -> Iterator[checks.CheckMessage]:
    for model in apps.get_models():
        names: set[str | None] = {getattr(field, "fk_field", None) for field in model._meta.private_fields}
        for field in model._meta.local_fields:
            is_narrow: bool = isinstance(field, models.IntegerField) and not isinstance(field, models.BigIntegerField)
            if field.name in names and is_narrow:
                yield checks.Warning(
                    "A GenericForeignKey keeps its key in this field, which is too narrow for a snowflake.",
                    hint="Make it a BigIntegerField. In another package's app, use your own model in place of this.",
                    obj=field,
                    id="pg_idgen.W004",
                )


def _check_default_key() -> Iterator[checks.CheckMessage]:
    if settings.DEFAULT_AUTO_FIELD.endswith(".SnowflakeField"):
        yield checks.Warning(
            "DEFAULT_AUTO_FIELD gives snowflakes to Django's own tables too, but only in a new database.",
            hint="Set default_auto_field in each of your apps instead.",
            id="pg_idgen.W005",
        )


def check_project(**kwargs: Any) -> list[checks.CheckMessage]:
    from .django import SnowflakeField

    keys: list[SnowflakeField] = [
        field for model in apps.get_models() for field in model._meta.local_fields if isinstance(field, SnowflakeField)
    ]
    generic: list[checks.CheckMessage] = list(_check_generic_keys()) if keys else []
    return [*_check_numbers(keys), *_check_prefixes(keys), *_check_default_key(), *generic]
