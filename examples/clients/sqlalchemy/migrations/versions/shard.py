import os

from alembic import op

revision = "shard"
down_revision = None


def upgrade() -> None:
    op.execute(f"SELECT idgen_set_shard({int(os.environ['SHARD_ID'])})")
