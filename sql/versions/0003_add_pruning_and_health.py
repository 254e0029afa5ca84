"""Add pruning and health"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "disk_sample",
        sa.Column("place", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("day", sa.Date(), autoincrement=False, nullable=False),
        sa.Column("used_bytes", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("place", "day", name=op.f("disk_sample_pkey")),
    )
    op.create_table(
        "pulse",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("beat_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pulse_pkey")),
    )
    op.create_table(
        "trouble",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_told", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("trouble_pkey")),
    )
    op.create_table(
        "pruned",
        sa.Column("file", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("pruned_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_erased", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["file"], ["file.sha256"], name=op.f("pruned_file_fkey")),
        sa.PrimaryKeyConstraint("file", name=op.f("pruned_pkey")),
    )
    op.create_index("pruned_due_idx", "pruned", ["file"], unique=False, postgresql_where=sa.text("NOT is_erased"))
