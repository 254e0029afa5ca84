"""The scores of each model, and of its residues, chains, interfaces and ligands."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, REAL

from cameo_ops.domain.scores import CHAIN_SCORES, INTERFACE_SCORES, LIGAND_SCORES, MODEL_SCORES
from cameo_ops.store.tables.columns import Moment, in_store, key, metadata, optional, reason, required, serial

scorer = sa.Table(
    "scorer",
    metadata,
    serial(sa.Integer),
    required("versions", JSONB, "Score name to version.", unique=True),
)

evaluation = sa.Table(
    "evaluation",
    metadata,
    serial(),
    required("model", sa.BigInteger, "What was scored.", sa.ForeignKey("model.id")),
    required("reference", sa.Text, "Against which file.", in_store()),
    required("scorer", sa.Integer, "With which versions of the scores.", sa.ForeignKey("scorer.id")),
    required("is_current", sa.Boolean, "True for one evaluation of a model."),
    required("scored_at", Moment, "When it was stored."),
    *reason("Why there is no score at all."),
    required("failures", sa.Integer, "How often in a row it, or a score, has failed by our fault.", server_default="0"),
    optional("retry_at", Moment, "After such a failure, when the model is owed again."),
    required("unscored", JSONB, "Score name to reason, for single scores without a value."),
    *(optional(score.name, REAL, score.description) for score in MODEL_SCORES),
    sa.UniqueConstraint("model", "reference", "scorer"),
    sa.Index("evaluation_current_key", "model", unique=True, postgresql_where=sa.text("is_current")),
)

evaluation_detail = sa.Table(
    "evaluation_detail",
    metadata,
    key("evaluation", sa.BigInteger, "Its evaluation.", sa.ForeignKey("evaluation.id")),
    optional("assembly", sa.Text, "The reference's assembly that scored best."),
    optional("alignment", sa.Text, "How residues were paired."),
    required("chain_mapping", JSONB, "Reference chain to model chain."),
    required("residues", JSONB, "The model's residues as runs; see store.packing."),
    required("local_lddt", sa.LargeBinary, "One packed value for each of them."),
    required("mapped_local_lddt", sa.LargeBinary, "The same, without pairs to chains that the model lacks."),
    required("warnings", JSONB, "From the scorer."),
    optional("violations", JSONB, "The worst clashes, bonds and angles, with their numbers; see store.packing."),
    optional("local_cad_lt", sa.LargeBinary, "Packed as local_lddt, if it was computed."),
)

chain = sa.Table(
    "chain",
    metadata,
    key("evaluation", sa.BigInteger, "Its evaluation.", sa.ForeignKey("evaluation.id")),
    key("number", sa.Integer, "From 1."),
    required("reference_chain", sa.Text, "Of the assembly that scored best."),
    optional("model_chain", sa.Text, "What it is mapped to."),
    required("unscored", JSONB, "Score name to reason."),
    *(optional(score.name, REAL, score.description) for score in CHAIN_SCORES),
)


def _interfaces(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        key("evaluation", sa.BigInteger, "Its evaluation.", sa.ForeignKey("evaluation.id")),
        key("number", sa.Integer, "From 1."),
        required("reference_chains", ARRAY(sa.Text), "The two partners."),
        required("model_chains", ARRAY(sa.Text), "What they are mapped to; null where nothing is."),
        required("kind", sa.Text, "Such as protein-peptide."),
        required("contacts", sa.Integer, "Residue pairs in contact in the reference."),
        optional("capri_class", sa.Text, "If DockQ has a value."),
        required("unscored", JSONB, "Score name to reason."),
        *(optional(score.name, REAL, score.description) for score in INTERFACE_SCORES),
    )


interface = _interfaces("interface")  # between single chains
antibody_interface = _interfaces("antibody_interface")  # with heavy and light chain as one partner

ligand = sa.Table(
    "ligand",
    metadata,
    key("evaluation", sa.BigInteger, "Its evaluation.", sa.ForeignKey("evaluation.id")),
    key("number", sa.Integer, "From 1."),
    required("reference", sa.Text, "The reference's ligand or short chain, which is also its binding site's name."),
    optional("component", sa.Text, "Its component id, or a short chain's sequence."),
    required("kind", sa.Text, "A LigandKind."),
    required("assemblies", ARRAY(sa.Text), "Those of the reference that hold it."),
    optional("model", sa.Text, "The model's ligand that bisyrmsd assigned."),
    optional("contact_model", sa.Text, "The one that lddt_pli assigned."),
    optional("coverage", REAL, "The share of the model ligand's atoms that the reference resolves."),
    required("binding_site", ARRAY(sa.Text), "The residues of lddt_bs."),
    required("failed_checks", ARRAY(sa.Text), "Behind a pose_valid of 0."),
    required("unscored", JSONB, "Score name to reason."),
    *(optional(score.name, REAL, score.description) for score in LIGAND_SCORES),
)

# All that holds a part of an evaluation.
EVALUATION_PARTS = (evaluation_detail, chain, interface, antibody_interface, ligand)
