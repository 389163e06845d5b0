"""Near-copies folded under a leader, and the pairs that are versions of one photo."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("collections", sa.Column("folded_to", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "collection_near_copies", _image("image_id", primary_key=True), _image("leader_id", nullable=False, index=True)
    )
    op.create_table(
        "collection_versions", _image("image_id", primary_key=True), _image("other_id", primary_key=True, index=True)
    )


def _image(name: str, primary_key: bool = False, nullable: bool = False, index: bool = False) -> sa.Column:
    key = sa.ForeignKey("collection_images.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, key, primary_key=primary_key, nullable=nullable, index=index)
