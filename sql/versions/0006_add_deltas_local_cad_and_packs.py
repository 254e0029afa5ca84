"""Add deltas, local CAD and packs"""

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
    _add_packs()


def _add_packs() -> None:
    op.create_table(
        "judgement_pack",
        sa.Column("round", sa.Text(), sa.ForeignKey("round.name"), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("server", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("records", sa.LargeBinary(), nullable=False),
        sa.Column("outcomes", sa.LargeBinary(), nullable=False),
    )
    # Undoing PostgreSQL's compression would take longer than all the rest of reading them.
    op.execute("ALTER TABLE judgement_pack ALTER records SET STORAGE EXTERNAL, ALTER outcomes SET STORAGE EXTERNAL")
    rounds = "SELECT (SELECT round FROM request WHERE id = written.request) AS round FROM written"
    for event, rows in {"insert": "NEW", "update": "NEW", "delete": "OLD"}.items():
        op.execute(
            f"CREATE TRIGGER note_{event} AFTER {event} ON judgement REFERENCING {rows} TABLE AS written"
            f" FOR EACH STATEMENT EXECUTE FUNCTION note_round_change('{rounds}')"
        )
    op.execute("INSERT INTO round_change (round) SELECT DISTINCT round FROM grid")  # so that they get their packs
