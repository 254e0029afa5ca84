"""Add deltas and local CAD"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("file", sa.Column("base", sa.Text(), nullable=True))
    op.create_index("file_base_idx", "file", ["base"], postgresql_where=sa.text("base IS NOT NULL"))
