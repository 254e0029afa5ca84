"""What references hold, and how like the earlier entries each case is. Both can be worked out again."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB, REAL

from cameo_ops.store.tables.columns import key, metadata, optional, reason, required

inventory = sa.Table(
    "inventory",
    metadata,
    key("round", sa.Text, "The reference's round."),
    key("target", sa.Integer, "Its target's number."),
    key("file", sa.Text, "Its coordinates."),
    required("scorer", sa.Integer, "Whose names for chains and ligands it has.", sa.ForeignKey("scorer.id")),
    optional("contents", JSONB(none_as_null=True), "An Inventory."),
    *reason("Why there is none."),
    sa.ForeignKeyConstraint(
        ["round", "target", "file"], ["reference.round", "reference.target", "reference.file"], ondelete="CASCADE"
    ),
)

nearest_entry = sa.Table(
    "nearest_entry",
    metadata,
    key("round", sa.Text, "The inventory's round."),
    key("target", sa.Integer, "Its target's number."),
    key("file", sa.Text, "Its reference."),
    key("cutoff", sa.Date, "A method's training data is from before this day."),
    key("part", sa.Text, "Of the case."),
    key("name", sa.Text, "Of the case."),
    required("library", sa.Text, "Where the entries were, and how many."),
    required("similarity", REAL, "From 0 to 1."),
    required("is_lower_bound", sa.Boolean, "Whether an entry that might be nearer was not opened."),
    optional("entry", sa.Text, "None if no entry is like it."),
    sa.ForeignKeyConstraint(
        ["round", "target", "file"], ["inventory.round", "inventory.target", "inventory.file"], ondelete="CASCADE"
    ),
)
