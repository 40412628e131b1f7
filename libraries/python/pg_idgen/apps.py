"""The Django app, which installs idgen in each database and gives that its number."""

import re
from typing import Any

from django.apps import AppConfig
from django.core.checks import register
from django.core.management import CommandError
from django.db import connections, migrations, models, router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.migrations.state import ProjectState
from django.db.models.signals import pre_migrate

from . import sql
from ._django_checks import check_project, shard_numbers
from .django import SnowflakeField


class IdgenConfig(AppConfig):
    name = "pg_idgen"
    verbose_name = "idgen"

    def ready(self) -> None:
        register(check_project)
        pre_migrate.connect(_prepare_to_migrate, sender=self)
        connection_created.connect(_number_test_database)


class _AlterField(migrations.AlterField):
    """Makes sure that new keys are above the old ones, when a key becomes a snowflake or stops being one."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        # Django calls this for a migration's reverse too, with the states exchanged.
        super().database_forwards(app_label, schema_editor, from_state, to_state)
        model: Any = to_state.apps.get_model(app_label, self.model_name)
        new: Any = model._meta.get_field(self.name)
        old: Any = from_state.apps.get_model(app_label, self.model_name)._meta.get_field(self.name)
        if not isinstance(new, models.AutoField) or not self.allow_migrate_model(schema_editor.connection.alias, model):
            return
        table: str = schema_editor.quote_name(model._meta.db_table)
        highest: str = f"max({schema_editor.quote_name(new.column)})"
        if isinstance(new, SnowflakeField):
            default, parameters = schema_editor.db_default_sql(new)
            with schema_editor.connection.cursor() as cursor:
                cursor.execute(f"SELECT {highest} >= {default} FROM {table} HAVING {highest} IS NOT NULL", parameters)
                if cursor.fetchone() == (True,):
                    raise CommandError(f"{table} has keys above the next ID of this layout. Keep the layout they have.")
        elif isinstance(old, SnowflakeField):
            # Django would start the identity at 1.
            schema_editor.execute(
                f"SELECT setval(pg_get_serial_sequence(%s, %s), {highest}) FROM {table}", [table, new.column]
            )


def _give_number(connection: BaseDatabaseWrapper) -> None:
    wanted: int | None = shard_numbers().get(connection.alias)
    if wanted is None:
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_shard_id()")
        (current,) = cursor.fetchone()
        if current is None:
            cursor.execute("SELECT idgen_set_shard(%s)", [wanted])
        elif current != wanted and not _is_for_tests(connection):
            # These may be another environment's settings, whose number another database already has.
            raise CommandError(
                f"IDGEN_SHARD is {wanted}, but the database {connection.settings_dict['NAME']} has the number "
                f"{current}. Correct the setting, or run SELECT idgen_set_shard({wanted}) to change the database's."
            )


def _prepare_to_migrate(using: str, plan: list[tuple[Any, bool]], **kwargs: Any) -> None:
    """Installs idgen ahead of this app's migration, so that no other app's has to depend on that."""
    connection: BaseDatabaseWrapper = connections[using]
    if connection.vendor != "postgresql" or not router.allow_migrate(using, IdgenConfig.name):
        return
    for migration, _ in plan:
        migration.operations = [
            _AlterField(**step.deconstruct()[2]) if type(step) is migrations.AlterField else step
            for step in migration.operations
        ]
    if any(is_backwards for _, is_backwards in plan):
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regnamespace('_idgen') IS NULL")
        if cursor.fetchone()[0]:
            cursor.execute(sql.portable)
    _give_number(connection)


def _is_for_tests(connection: BaseDatabaseWrapper, suffix: str = "(_[0-9]+)?") -> bool:
    own_name: str | None = connection.settings_dict["TEST"]["NAME"]
    name: str = re.escape(own_name) if own_name else "test_.+"
    return re.fullmatch(name + suffix, connection.settings_dict["NAME"] or "") is not None


def _number_test_database(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """Numbers a database that `test --parallel` has copied, since a copy does not keep the original's number."""
    if connection.vendor == "postgresql" and _is_for_tests(connection, suffix="_[0-9]+"):
        with connection.cursor() as cursor:
            cursor.execute("SELECT to_regnamespace('_idgen') IS NOT NULL")
            if cursor.fetchone()[0]:
                _give_number(connection)
