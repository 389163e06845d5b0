"""Cases, and the image files that they hold."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stored_files",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.execute("ALTER TABLE stored_files ALTER content SET STORAGE EXTERNAL")  # Images do not compress.
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "method", "version")),
        sa.Column("model", sa.Text),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("images", "links")),
        *(sa.Column(name, JSONB, nullable=False) for name in ("graph", "decisions")),
    )
    op.create_table(
        "case_files",
        sa.Column("case_id", sa.Integer, sa.ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("sha256", sa.Text, primary_key=True, index=True),
    )
