"""Add judgement packs"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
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
