"""Collections."""

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    op.create_table(
        "collections",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("images", sa.Integer, nullable=False),
    )
    op.create_table(
        "collection_images",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Integer, sa.ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("height", sa.Integer, nullable=False),
        sa.Column("view", sa.LargeBinary, nullable=False),
        sa.Column("points", sa.LargeBinary),
        sa.Column("vector", HALFVEC(32)),
        sa.UniqueConstraint("collection_id", "sha256"),
        sa.Index("collection_images_stale", "collection_id", postgresql_where=sa.text("points IS NULL")),
        sa.Index(
            "collection_images_nearest",
            "vector",
            postgresql_using="hnsw",
            postgresql_ops={"vector": "halfvec_ip_ops"},
            postgresql_with={"m": 8, "ef_construction": 32},
        ),
    )
    op.create_table(
        "collection_files",
        sa.Column("collection_id", sa.Integer, sa.ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("location", sa.LargeBinary, primary_key=True),
        sa.Column(
            "image_id",
            sa.Integer,
            sa.ForeignKey("collection_images.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary),
    )
    op.create_table(
        "collection_postings",
        sa.Column("key", sa.BigInteger, primary_key=True),
        sa.Column("image_id", sa.Integer, primary_key=True),
        sa.Column("pose", sa.Integer, primary_key=True),
    )
