"""A key field and a migration operation, for Django 5.0 and later."""

from typing import Any

from django.db import migrations, models

from . import sql
from ._layout import parse_layout


class SnowflakeField(models.BigAutoField):  # type: ignore[type-arg]  # Only the stubs are generic.
    """An automatic key that comes from snowflake_next(), or from snowflake_next_as(layout).

    For another call, pass a `db_default`.
    """

    def __init__(self, *args: Any, layout: str | None = None, **kwargs: Any) -> None:
        if layout is None:
            kwargs.setdefault("db_default", models.Func(function="snowflake_next"))
        elif "db_default" in kwargs:
            raise TypeError("SnowflakeField takes a layout or a db_default, and not both")
        else:
            # A mistake then shows when the model loads, and not at the first insert.
            parse_layout(layout)
            kwargs["db_default"] = models.Func(models.Value(layout), function="snowflake_next_as")
        super().__init__(*args, **kwargs)

    def get_internal_type(self) -> str:
        # Django would make an automatic key's column an identity.
        return "BigIntegerField"

    def get_default(self) -> None:
        # bulk_create() reads the keys back only for objects whose key is None.
        return None


class InstallIdgen(migrations.RunSQL):
    """Installs or upgrades the portable edition, or with `core` only its generators and decoders.

    Its reverse removes it. In a migration that upgrades, pass `upgrade`, and its reverse does nothing.
    """

    def __init__(self, *, core: bool = False, upgrade: bool = False) -> None:
        # In a list, a script goes to the server whole, and is not split at its semicolons.
        super().__init__([sql.core if core else sql.portable], [] if upgrade else [sql.uninstall])
        self.options: dict[str, bool] = {"core": core, "upgrade": upgrade}

    def deconstruct(self) -> tuple[str, list[Any], dict[str, Any]]:
        return type(self).__qualname__, [], {name: True for name, is_set in self.options.items() if is_set}

    def describe(self) -> str:
        return "Install the portable edition of idgen"
