"""Every image's bytes move into `stored_files`, and results gain what erasing and expiring them needs."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

PART_BYTES = 32 * 2**20


def upgrade() -> None:
    _move("previews", "picture", "picture", nullable=False)
    _move("collection_files", "content", "upload", nullable=True)
    _move("job_files", "content", "sha256", nullable=False)
    op.create_index("ix_previews_picture", "previews", ["picture"])
    op.create_index("ix_job_files_sha256", "job_files", ["sha256"])
    op.create_index("collection_uploads", "collection_files", ["upload"], postgresql_where="upload IS NOT NULL")
    op.create_index("ix_checks_sha256", "checks", ["sha256"])
    op.create_index("ix_detection_images_sha256", "detection_images", ["sha256"])
    op.add_column("checks", sa.Column("job_id", sa.Integer, index=True))
    # The release before kept neither time, so both count from the upgrade.
    for table, name in (("previews", "created_at"), ("cases", "changed_at")):
        op.add_column(table, sa.Column(name, sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False))


def _move(table: str, content: str, reference: str, nullable: bool) -> None:
    op.add_column(table, sa.Column("moved", sa.Text))
    op.execute(f"UPDATE {table} SET moved = encode(sha256({content}), 'hex') WHERE {content} IS NOT NULL")
    op.execute(f"""
        INSERT INTO stored_files (sha256, part, content)
        SELECT moved, part, substring({content} FROM part * {PART_BYTES} + 1 FOR {PART_BYTES})
        FROM {table}, generate_series(0, (length({content}) - 1) / {PART_BYTES}) AS part
        ON CONFLICT DO NOTHING
    """)
    # A dropped column's values would stay in the table's files, out of the reach of any later erasure.
    op.alter_column(table, content, nullable=True)
    op.execute(f"UPDATE {table} SET {content} = NULL WHERE moved IS NOT NULL")
    op.drop_column(table, content)
    op.alter_column(table, "moved", new_column_name=reference, nullable=nullable)
