"""Runs and models."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _create_models()
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        _created_at(),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.Column("search_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), index=True),
        sa.Column("key", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "status", "folder")),
        *(sa.Column(name, JSONB, nullable=False) for name in ("config", "metrics")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("step", "steps")),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="SET NULL")),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "run_points",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("metrics", JSONB, nullable=False),
    )


def _create_models() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        _created_at(),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("card", JSONB, nullable=False),
    )
    op.create_table(
        "model_files",
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "model_defaults",
        sa.Column("id", sa.Integer, primary_key=True),
        _created_at(),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE")),
    )


def _created_at() -> sa.Column:
    return sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False)
