"""Captions, checks and evaluations of the check."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "previews", sa.Column("sha256", sa.Text, primary_key=True), sa.Column("picture", sa.LargeBinary, nullable=False)
    )
    op.create_table(
        "captions",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("sha256", "captioner")),
        sa.Column("described", JSONB, nullable=False),
    )
    op.create_table(
        "checks",
        *_id_and_time(),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("sha256", sa.Text),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("flagged", sa.Boolean, nullable=False),
        sa.Column("result", JSONB, nullable=False),
    )
    op.create_table(
        "detections",
        *_id_and_time(),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("summary", JSONB, nullable=False),
    )
    op.create_table(
        "detection_images",
        sa.Column("detection_id", sa.Integer, sa.ForeignKey("detections.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("forged", sa.Boolean, primary_key=True),
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("sha256", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("verdicts", JSONB, nullable=False),
    )


def _id_and_time() -> list[sa.Column]:
    return [
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
    ]
