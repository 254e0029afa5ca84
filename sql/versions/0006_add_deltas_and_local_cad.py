"""Add deltas and local CAD"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("file", sa.Column("base", sa.Text(), nullable=True))
    op.create_index("file_base_idx", "file", ["base"], postgresql_where=sa.text("base IS NOT NULL"))
    op.add_column("evaluation_detail", sa.Column("local_cad_lt", sa.LargeBinary(), nullable=True))
    for table in ("interface", "antibody_interface"):
        op.add_column(table, sa.Column("cad_lt", sa.REAL(), nullable=True))
