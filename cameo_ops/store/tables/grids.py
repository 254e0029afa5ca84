"""What rankings read. All but the clusters can be rebuilt from the other tables."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cameo_ops.store.tables.columns import Moment, key, metadata, optional, required, serial

cluster = sa.Table(
    "cluster",
    metadata,
    serial(sa.Integer),
    required("sequence", sa.Text, "The first that came. Later ones are compared with it."),
    required("type", sa.Text, "A PolymerType."),
)

grid = sa.Table(
    "grid",
    metadata,
    serial(sa.Integer),
    required("round", sa.Text, "Its round.", sa.ForeignKey("round.name")),
    required("is_blind", sa.Boolean, "Which of the round's sealed calls it holds."),
    required("recipe", sa.Text, "A hash of the layout and of the settings that shaped it."),
    required("servers", ARRAY(sa.Integer), "The rows of its arrays."),
    required("checkpoints", JSONB, "The rows after those: a server's id and a method version.", server_default="[]"),
    required("versions", JSONB, "Score name to the newest version in it."),
    sa.UniqueConstraint("round", "is_blind"),
)

grid_array = sa.Table(
    "grid_array",
    metadata,
    key("grid", sa.Integer, "Its grid.", sa.ForeignKey("grid.id", ondelete="CASCADE")),
    key("name", sa.Text, "See reports.rankings.grids."),
    required("data", sa.LargeBinary, "Server by target."),
)

# Triggers write it. It is only appended to, so writers never wait for one another.
round_change = sa.Table(
    "round_change",
    metadata,
    serial(),
    required("round", sa.Text, "Whose grids and packs lack this change.", index=True),
    required("made_at", Moment, "When.", server_default=sa.func.now()),
)

# The next two copy the code's catalogue and the settings, for the views in the schema `results`.
measure = sa.Table(
    "measure",
    metadata,
    key("name", sa.Text, "Of a Measure."),
    required("family", sa.Text, "The name of its Group, in lower case."),
    optional("basis", sa.Text, "The stored score that it is made from."),
    optional("kind", sa.Text, "Of the interfaces or sites that it is limited to."),
    optional("ordered_by", sa.Text, "The measure that orders a table in its place."),
    required("is_general", sa.Boolean, "Whether a target that nobody answers counts as missed."),
    required("higher_is_better", sa.Boolean, "Also whether a miss can count as 0."),
)

irrelevant_component = sa.Table(
    "irrelevant_component", metadata, key("component", sa.Text, "An id, in upper case, that means leave out.")
)
