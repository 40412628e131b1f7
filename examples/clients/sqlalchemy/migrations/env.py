from alembic import context
from sqlalchemy import create_engine

from models import Base

with create_engine("postgresql+psycopg://").begin() as connection:
    context.configure(
        connection=connection,
        target_metadata=Base.metadata,
        compare_server_default=True,
        include_schemas=True,
        include_name=lambda name, kind, parents: (kind, name) != ("schema", "_idgen"),
    )
    context.run_migrations()
