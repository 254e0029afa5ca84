"""Per-residue estimates of accuracy, and how they fared."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB, REAL

from cameo_ops.store.tables.columns import in_store, key, metadata, optional, reason, required

harvested = sa.Table(
    "harvested",
    metadata,
    key("model", sa.BigInteger, "A first model that quality servers get.", sa.ForeignKey("model.id")),
    required("file", sa.Text, "Its polymers, with nothing of its maker.", in_store()),
    required("file_name", sa.Text, "model.pdb, or model.cif if it does not fit the PDB format."),
    required("residues", JSONB, "The copy's residues in order, by the original's names, as runs; see store.packing."),
)

estimate = sa.Table(
    "estimate",
    metadata,
    key("message", sa.BigInteger, "A quality server's reply.", sa.ForeignKey("message.id")),
    required("request", sa.BigInteger, "What it answers.", sa.ForeignKey("request.id"), index=True),
    required("scale", sa.Text, "As the server had declared it."),
    required("levels", sa.LargeBinary, "Two bytes for each harvested residue; see ranking.quality.levels."),
    required("warning", sa.Text, "What was left out of it.", server_default=""),
)

# Derived from an evaluation and an estimate, and replaced when either is.
judgement = sa.Table(
    "judgement",
    metadata,
    key("request", sa.BigInteger, "Of a quality server, or for its own first model.", sa.ForeignKey("request.id")),
    required("evaluation", sa.BigInteger, "Whose local lDDT is the truth.", sa.ForeignKey("evaluation.id")),
    optional("estimate", sa.BigInteger, "None for a model's own confidence.", sa.ForeignKey("estimate.message")),
    required("scale", sa.Text, "The scale of the estimates."),
    optional("model_lddt", REAL, "The model's mapped_lddt, by which models are grouped."),
    required("residues", sa.Integer, "Those of the model that have a local lDDT."),
    required("outcomes", sa.LargeBinary, "Two bytes for each that has an estimate; see ranking.quality.curves."),
    required("calibration", sa.LargeBinary, "For pLDDT, the sums behind the reliability curve."),
    optional("score", REAL, "What orders servers; see ranking.quality.model_scores. None until it is judged."),
    *reason("Why no residue counts."),
    sa.Index("judgement_evaluation_idx", "evaluation"),  # these two spare a deletion the search of the whole table
    sa.Index("judgement_estimate_idx", "estimate"),
)

# A copy for reading many judgements at once. It holds only while its round has no `round_change`.
judgement_pack = sa.Table(
    "judgement_pack",
    metadata,
    key("round", sa.Text, "Its round.", sa.ForeignKey("round.name")),
    key("kind", sa.Text, "See reports.quality.packs."),
    key("server", sa.Integer, "Who made the estimates."),
    required("records", sa.LargeBinary, "One for each request."),
    required("outcomes", sa.LargeBinary, "Those of its judgements end to end, if its kind has them."),
)
