"""0003 and 0004 were edited after databases had run them. This brings every such database to their final form."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    tables = sa.inspect(op.get_bind())
    if "jpeg" in {column["name"] for column in tables.get_columns("previews")}:
        op.alter_column("previews", "jpeg", new_column_name="picture")
    included = "SELECT indnatts > indnkeyatts FROM pg_index WHERE indrelid = 'rules'::regclass AND indisprimary"
    if not op.get_bind().scalar(sa.text(included)):
        op.drop_constraint("rules_pkey", "rules")
        op.execute("ALTER TABLE rules ADD PRIMARY KEY (set_id, text, kind, source_id) INCLUDE (count)")
