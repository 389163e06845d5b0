"""Graph evaluations."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "graph_evaluations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        sa.Column("key", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("dataset", "folder", "mode", "method")),
        sa.Column("model", sa.Text),
        sa.Column("directed", sa.Boolean, nullable=False),
        sa.Column("cases", sa.Integer, nullable=False),
    )
    op.create_table(
        "graph_case_results",
        *_case_key(),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("images", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("vo", "eo", "veo", "directed_eo", "directed_veo")),
        sa.Column("seconds", sa.Double),
        sa.Column("descriptor_length", sa.Integer),
        sa.Column("descriptor_bytes", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.ForeignKeyConstraint(["evaluation_id"], ["graph_evaluations.id"], ondelete="CASCADE"),
        sa.Index("graph_case_results_worst", "evaluation_id", "eo"),
    )
    op.create_table("graph_case_details", *_case_key(), sa.Column("detail", JSONB, nullable=False), _of_a_result())
    op.create_table(
        "graph_case_edits",
        *_case_key(),
        sa.Column("edit", sa.Text, primary_key=True),
        *(sa.Column(f"{name}_links", sa.Integer, nullable=False) for name in ("right", "reversed", "missed", "false")),
        _of_a_result(),
    )


def _case_key() -> list[sa.Column]:
    return [sa.Column("evaluation_id", sa.Integer, primary_key=True), sa.Column("case_name", sa.Text, primary_key=True)]


def _of_a_result() -> sa.ForeignKeyConstraint:
    columns = ["evaluation_id", "case_name"]
    return sa.ForeignKeyConstraint(columns, [f"graph_case_results.{name}" for name in columns], ondelete="CASCADE")
