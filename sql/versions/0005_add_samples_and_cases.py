"""Add samples and cases"""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"

_INTERFACE_SCORES = ("dockq", "fnat", "fnonnat", "irmsd", "lrmsd", "qs_global", "qs_best", "ics", "ips", "ilddt")
_OF_REFERENCE = ("round", "target", "file")


def upgrade() -> None:
    _add_samples()
    _add_scores()
    _add_cases()
    _add_ligand_category()
    op.add_column("grid", sa.Column("checkpoints", postgresql.JSONB(), server_default="[]", nullable=False))
    op.get_bind().exec_driver_sql(Path(__file__).with_name("0005_views.sql").read_text())


def _add_samples() -> None:
    op.create_index(op.f("model_file_idx"), "model", ["file"])
    op.create_table(
        "sample",
        sa.Column("model", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("program", sa.Text(), nullable=True),
        sa.Column("is_ranked", sa.Boolean(), nullable=False),
        sa.Column("seed", sa.Text(), nullable=True),
        *(sa.Column(name, sa.Double(), nullable=True) for name in ("ranking_score", "iptm", "ptm")),
        sa.Column("pairs", postgresql.JSONB(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["model.id"], name=op.f("sample_model_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model", name=op.f("sample_pkey")),
    )


def _add_scores() -> None:
    op.add_column("interface", sa.Column("ilddt", postgresql.REAL(), nullable=True))
    op.add_column("ligand", sa.Column("lddt_pli_foldbench", postgresql.REAL(), nullable=True))
    _create_scores(
        "chain",
        ("lddt", "tm_score", "gdt_ts", "rmsd"),
        sa.Column("reference_chain", sa.Text(), nullable=False),
        sa.Column("model_chain", sa.Text(), nullable=True),
    )
    _create_scores(
        "antibody_interface",
        _INTERFACE_SCORES,
        sa.Column("reference_chains", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("model_chains", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("contacts", sa.Integer(), nullable=False),
        sa.Column("capri_class", sa.Text(), nullable=True),
    )


def _create_scores(table: str, scores: tuple[str, ...], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("evaluation", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        *columns,
        sa.Column("unscored", postgresql.JSONB(), nullable=False),
        *(sa.Column(name, postgresql.REAL(), nullable=True) for name in scores),
        sa.ForeignKeyConstraint(["evaluation"], ["evaluation.id"], name=op.f(f"{table}_evaluation_fkey")),
        sa.PrimaryKeyConstraint("evaluation", "number", name=op.f(f"{table}_pkey")),
    )


def _add_cases() -> None:
    op.create_table(
        "inventory",
        *_of_reference("inventory", "reference"),
        sa.Column("scorer", sa.Integer(), nullable=False),
        sa.Column("contents", postgresql.JSONB(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), server_default="", nullable=False),
        sa.ForeignKeyConstraint(["scorer"], ["scorer.id"], name=op.f("inventory_scorer_fkey")),
        sa.PrimaryKeyConstraint(*_OF_REFERENCE, name=op.f("inventory_pkey")),
    )
    op.create_table(
        "nearest_entry",
        *_of_reference("nearest_entry", "inventory"),
        sa.Column("cutoff", sa.Date(), autoincrement=False, nullable=False),
        sa.Column("part", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("library", sa.Text(), nullable=False),
        sa.Column("similarity", postgresql.REAL(), nullable=False),
        sa.Column("is_lower_bound", sa.Boolean(), nullable=False),
        sa.Column("entry", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint(*_OF_REFERENCE, "cutoff", "part", "name", name=op.f("nearest_entry_pkey")),
    )


def _of_reference(table: str, parent: str) -> list[Any]:
    referred, name = [f"{parent}.{column}" for column in _OF_REFERENCE], op.f(f"{table}_round_target_file_fkey")
    return [
        sa.Column("round", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("file", sa.Text(), autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(list(_OF_REFERENCE), referred, name=name, ondelete="CASCADE"),
    ]


def _add_ligand_category() -> None:
    """Custom rounds without a policy had no ligand targets."""
    op.execute(
        r"""
        UPDATE target SET categories = array_append(categories, 'ligand') FROM round, entry
        WHERE round.name = target.round AND round.policy = 'all' AND cardinality(categories) > 0
            AND (entry.round, entry.name) = (target.round, target.entry) AND EXISTS (
                SELECT FROM jsonb_array_elements(entry.ligands) AS ligand
                WHERE coalesce(ligand ->> 'smiles', '') !~ '^\[[^]]*\]$'
                    AND upper(ligand ->> 'component_id') NOT IN (SELECT component FROM irrelevant_component))
        """
    )
