"""What has been pruned, and what the service knows of its own health."""

from enum import StrEnum

import sqlalchemy as sa

from cameo_ops.store.tables.columns import Moment, in_store, key, metadata, required


class Heartbeat(StrEnum):
    """The signs of life that the table `pulse` keeps."""

    COURIER = "courier"  # gone once it has stopped in good order
    RECEIVER = "receiver"  # when mail could last be delivered to us
    MAILBOX = "mailbox"
    SWEEP = "sweep"
    LIVE = "live"  # beats once, when the service first runs live: nothing was due before


pruned = sa.Table(
    "pruned",
    metadata,
    key("file", sa.Text, "Its hash stays wherever it is named. Storing the same bytes again revives it.", in_store()),
    required("pruned_at", Moment, "Since when nothing reads it."),
    required("is_erased", sa.Boolean, "Whether its bytes have left the store."),
    sa.Index("pruned_due_idx", "file", postgresql_where=sa.text("NOT is_erased")),
)

pulse = sa.Table(
    "pulse",
    metadata,
    key("name", sa.Text, "A Heartbeat."),
    required("beat_at", Moment, "When it last went well, or was first tried."),
    required("error", sa.Text, "Of the latest try."),
)

trouble = sa.Table(
    "trouble",
    metadata,
    key("name", sa.Text, "Of a Trouble that the courier has seen."),
    required("since", Moment, "When it first did."),
    required("seen_at", Moment, "When it last did."),
    required("is_told", sa.Boolean, "Whether the operator's mail is written."),
)

disk_sample = sa.Table(
    "disk_sample",
    metadata,
    key("place", sa.Text, "What the volume holds: home, files or postgres."),
    key("day", sa.Date, "The day's first reading counts."),
    required("used_bytes", sa.BigInteger, "By anyone."),
)
