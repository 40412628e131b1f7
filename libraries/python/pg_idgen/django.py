"""A key field and a migration operation, for Django 5.0 and later. apps.py has the app."""

from typing import Any

from django.core.checks import CheckMessage
from django.db import migrations, models
from django.db.backends.base.base import BaseDatabaseWrapper

from . import parse_prefixed_id, prefixed_id, sql
from ._django_checks import check_field
from ._layout import parse_layout
from ._text import check_prefix


class SnowflakeField(models.BigAutoField):  # type: ignore[type-arg]  # Only the stubs are generic.
    """An automatic key that comes from snowflake_next(), or from snowflake_next_as(layout).

    For another call, pass a `db_default`. With a `prefix`, the key leaves the application as a prefixed ID, and
    queries accept that form too.
    """

    non_db_attrs = (*models.BigAutoField.non_db_attrs, "prefix")

    def __init__(self, *args: Any, layout: str | None = None, prefix: str | None = None, **kwargs: Any) -> None:
        if layout is None:
            kwargs.setdefault("db_default", models.Func(function="snowflake_next"))
        elif "db_default" in kwargs:
            raise TypeError("SnowflakeField takes a layout or a db_default, and not both")
        else:
            # A mistake then shows when the model loads, and not at the first insert.
            parse_layout(layout)
            kwargs["db_default"] = models.Func(models.Value(layout), function="snowflake_next_as")
        if prefix is not None:
            check_prefix(prefix)
        self.layout: str | None = layout
        self.prefix: str | None = prefix
        self.column_default: Any = kwargs["db_default"]
        super().__init__(*args, **kwargs)

    def contribute_to_class(self, cls: type[models.Model], name: str, *args: Any, **kwargs: Any) -> None:
        # save() never updates through a new object whose key has a db_default. So the application's models hide it,
        # and only those that migrations build keep it.
        if cls.__module__ != "__fake__":
            self.db_default = models.NOT_PROVIDED
        super().contribute_to_class(cls, name, *args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        kwargs["db_default"] = self.column_default
        if self.prefix is not None:
            kwargs["prefix"] = self.prefix
        return name, path, args, kwargs

    def db_type_suffix(self, connection: BaseDatabaseWrapper) -> str | None:
        """Gives the column its default in a table that is created without migrations."""
        if self.db_default is not models.NOT_PROVIDED:
            return None
        field: SnowflakeField = SnowflakeField(db_default=self.column_default)
        field.model = self.model
        editor: Any = connection.schema_editor()
        default, parameters = editor.db_default_sql(field)
        return f"DEFAULT {default % tuple(map(editor.quote_value, parameters))}"

    def get_internal_type(self) -> str:
        # Django would make an automatic key's column an identity.
        return "BigIntegerField"

    def get_default(self) -> None:
        # bulk_create() reads the keys back only for objects whose key is None.
        return None

    def check(self, **kwargs: Any) -> list[CheckMessage]:
        return [*super().check(**kwargs), *check_field(self)]

    def to_text(self, id: int) -> str:
        """A key as it should leave the application: with the prefix if there is one, and otherwise as digits."""
        return str(id) if self.prefix is None else prefixed_id(self.prefix, id)

    def _without_prefix(self, value: Any) -> Any:
        id: int | None = parse_prefixed_id(self.prefix, value) if self.prefix and isinstance(value, str) else None
        return value if id is None else id

    def to_python(self, value: Any) -> Any:
        return super().to_python(self._without_prefix(value))

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(self._without_prefix(value))


class InstallIdgen(migrations.RunSQL):
    """Installs or upgrades the portable edition, or with `core` only its generators and decoders.

    Its reverse removes it. In a migration that upgrades, pass `upgrade`, and its reverse does nothing. Neither
    direction changes a database that has the native edition.
    """

    # Django 5.0 would leave keyword-only arguments out of a squashed migration.
    def __init__(self, core: bool = False, upgrade: bool = False) -> None:
        # In a list, a script goes to the server whole, and is not split at its semicolons.
        super().__init__([sql.core if core else sql.portable], [] if upgrade else [sql.uninstall])
        self.options: dict[str, bool] = {"core": core, "upgrade": upgrade}

    def deconstruct(self) -> tuple[str, list[Any], dict[str, Any]]:
        return type(self).__qualname__, [], {name: True for name, is_set in self.options.items() if is_set}

    def describe(self) -> str:
        return "Install the portable edition of idgen"
