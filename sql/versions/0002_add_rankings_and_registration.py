"""Add rankings and registration"""

from pathlib import Path

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cluster",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("sequence", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("cluster_pkey")),
    )
    op.create_table(
        "irrelevant_component",
        sa.Column("component", sa.Text(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("component", name=op.f("irrelevant_component_pkey")),
    )
    op.create_table(
        "measure",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("is_general", sa.Boolean(), nullable=False),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("measure_pkey")),
    )
    op.create_table(
        "round_change",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("round", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("round_change_pkey")),
    )
    op.create_index(op.f("round_change_round_idx"), "round_change", ["round"], unique=False)
    op.create_table(
        "application",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("registration", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("confirmed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("server", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["server"], ["server.id"], name=op.f("application_server_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("application_pkey")),
    )
    op.create_table(
        "grid",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("round", sa.Text(), nullable=False),
        sa.Column("is_blind", sa.Boolean(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("servers", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("versions", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["round"], ["round.name"], name=op.f("grid_round_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("grid_pkey")),
        sa.UniqueConstraint("round", "is_blind", name=op.f("grid_round_is_blind_key")),
    )
    op.create_table(
        "grid_array",
        sa.Column("grid", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["grid"], ["grid.id"], name=op.f("grid_array_grid_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("grid", "name", name=op.f("grid_array_pkey")),
    )
    op.add_column("round", sa.Column("is_published", sa.Boolean(), server_default=sa.text("false"), nullable=False))
    op.add_column("server", sa.Column("allows_private", sa.Boolean(), server_default=sa.text("true"), nullable=False))
    op.add_column("target", sa.Column("fewest_chains", sa.Integer(), nullable=True))
    op.add_column("target", sa.Column("cluster", sa.Integer(), nullable=True))
    op.create_foreign_key(op.f("target_cluster_fkey"), "target", "cluster", ["cluster"], ["id"])
    for part in ("changes", "views"):
        op.get_bind().exec_driver_sql(Path(__file__).with_name(f"0002_{part}.sql").read_text())
