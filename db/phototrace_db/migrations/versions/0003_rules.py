"""Rules."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "rule_sets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("version", "normal", "abnormal")),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
    )
    op.create_table(
        "rule_sources",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("set_id", sa.Integer, sa.ForeignKey("rule_sets.id", ondelete="CASCADE"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "origin", "credit")),
        sa.Column("digest", sa.Text),
        sa.Column("rules", sa.Integer, nullable=False),
        sa.Column("photos", ARRAY(sa.Text), nullable=False),
        sa.UniqueConstraint("set_id", "name"),
    )
    op.create_table(
        "rules",
        sa.Column("set_id", sa.Integer),
        sa.Column("text", sa.Text(collation="C")),
        sa.Column("kind", sa.Text(collation="C")),
        sa.Column("source_id", sa.Integer),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("outline", sa.Text(collation="C"), nullable=False),
        sa.Column("credit", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("set_id", "text", "kind", "source_id", postgresql_include=["count"]),
        sa.Index("rules_abnormal", "set_id", postgresql_where=sa.text("kind = 'abnormal'")),
        sa.Index("rules_of_source", "source_id"),
    )
    op.create_table(
        "rule_pairs",
        sa.Column("set_id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text(collation="C"), primary_key=True) for name in ("first", "second")),
        sa.Column("weight", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "word_vectors",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("model", "word")),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "calibrations",
        sa.Column("set_id", sa.Integer, sa.ForeignKey("rule_sets.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("captioner", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("photos", JSONB, nullable=False),
    )
