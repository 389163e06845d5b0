"""Jobs."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "request_id", "status", "stage")),
        sa.Column("options", JSONB, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("done", "total", "setbacks")),
        sa.Column("error", sa.Text),
        sa.Column("result", sa.LargeBinary),
        sa.Index("jobs_unfinished", "id", postgresql_where=sa.text("finished_at IS NULL")),
    )
    op.create_table(
        "job_files",
        sa.Column("job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.execute("ALTER TABLE job_files ALTER content SET STORAGE EXTERNAL")  # Images do not compress.
