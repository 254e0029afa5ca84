"""Messages, the models in them, and the mail that is on its way to becoming one."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from cameo_ops.store.tables.columns import Moment, in_store, key, metadata, optional, reason, required, serial

message = sa.Table(
    "message",
    metadata,
    serial(),
    required("file", sa.Text, "The bytes as they came.", in_store()),
    required("channel", sa.Text, "How they came."),
    required("received_at", Moment, "By our clock or the mailbox's, never the sender's."),
    required("request", sa.BigInteger, "What it answers.", sa.ForeignKey("request.id")),
    required("route", sa.Text, "A Route: what shows that it is the server's.", server_default="token"),
    sa.UniqueConstraint("request", "file", "route"),
)

message_check = sa.Table(
    "message_check",
    metadata,
    key("message", sa.BigInteger, "Its message, whose own row never changes.", sa.ForeignKey("message.id")),
    optional("next_attempt_at", Moment, "Until it is checked. Moving it ahead is the lease."),
    *reason("Why the message gave no model."),
    required("failures", sa.Integer, "How often in a row its check has failed by our fault.", server_default="0"),
    optional("retry_at", Moment, "After such a failure. Moving it ahead is the lease."),
    sa.Index("message_check_retry_idx", "retry_at", postgresql_where=sa.text("retry_at IS NOT NULL")),
    sa.Index("message_check_due_idx", "next_attempt_at", postgresql_where=sa.text("next_attempt_at IS NOT NULL")),
)

model = sa.Table(
    "model",
    metadata,
    serial(),
    required("message", sa.BigInteger, "Its message.", sa.ForeignKey("message.id")),
    required("part", sa.SmallInteger, "Its place among the message's models, from 1."),
    required("request", sa.BigInteger, "What it answers.", sa.ForeignKey("request.id"), index=True),
    optional("rank", sa.SmallInteger, "From 1. The last accepted, punctual model of a rank counts."),
    optional("file", sa.Text, "The coordinates, if they could be unpacked.", in_store(), index=True),
    required(
        "ligand_files", ARRAY(sa.Text), "Hashes of SDF or LG parts, in place of its own ligands.", server_default="{}"
    ),
    required("file_name", sa.Text, "As the sender gave it."),
    optional("anonymous_file", sa.Text, "Of an accepted or late model, the copy that others may see.", in_store()),
    optional("anonymous_ligands", sa.Text, "The same for its SDF and LG ligands, as one SDF.", in_store()),
    required("warnings", ARRAY(sa.Text), "From its check.", server_default="{}"),
    *reason("Why it was refused."),
    sa.UniqueConstraint("message", "part"),
)

sample = sa.Table(
    "sample",
    metadata,
    key("model", sa.BigInteger, "One that came from a folder.", sa.ForeignKey("model.id", ondelete="CASCADE")),
    required("source", sa.Text, "Its file, as it was handed in."),
    optional("program", sa.Text, "Whose layout the folder had."),
    required("is_ranked", sa.Boolean, "Whether the model's rank is its maker's choice."),
    optional("seed", sa.Text, "If the layout or the table gives it."),
    optional("ranking_score", sa.Double, "The maker's. Higher is better."),
    optional("iptm", sa.Double, "The maker's, of the whole model."),
    optional("ptm", sa.Double, "Likewise."),
    required("pairs", JSONB, "A list of PairConfidence."),
    required("fault", sa.Text, "Why the ranking score or some confidence is missing."),
)

unrouted = sa.Table(
    "unrouted",
    metadata,
    serial(),
    required("file", sa.Text, "A mail without a valid token.", in_store(), unique=True),
    required("channel", sa.Text, "How it came."),
    required("received_at", Moment, "Its message keeps this time.", index=True),
    required("sender", sa.Text, "The address in From, in lower case."),
    required("is_vouched", sa.Boolean, "Whether the mailbox has verified that address.", server_default=sa.false()),
    required("subject", sa.Text, "Decoded."),
    optional("next_attempt_at", Moment, "Until it has been searched for a title. Moving it ahead is the lease."),
    required("is_waiting", sa.Boolean, "For the operator, who has neither assigned nor dismissed it."),
    optional("request", sa.BigInteger, "Once it is routed.", sa.ForeignKey("request.id"), index=True),
    *reason("Why no title routed it."),
    sa.Index("unrouted_due_idx", "next_attempt_at", postgresql_where=sa.text("next_attempt_at IS NOT NULL")),
)

mailbox_folder = sa.Table(
    "mailbox_folder",
    metadata,
    key("account", sa.Text, "User and host."),
    key("name", sa.Text, "The folder's."),
    key("uid_validity", sa.BigInteger, "The mailbox changes it when it numbers the folder anew."),
    required("last_uid", sa.BigInteger, "Mails up to this one have been fetched."),
)

probe = sa.Table(
    "probe",
    metadata,
    key("token", sa.Text, "Of a test mail that `cameo doctor --live` waits for."),
    required("sent_at", Moment, "Its token is taken for a day."),
    optional("file", sa.Text, "The mail as it arrived.", in_store()),
    optional("channel", sa.Text, "How it came."),
)

supplement = sa.Table(
    "supplement",
    metadata,
    key("round", sa.Text, "The call's round."),
    key("call", sa.Integer, "The call's number."),
    key("number", sa.Integer, "From 1."),
    required("file", sa.Text, "Punctual models that were found after the seal. Never rewritten.", in_store()),
    optional("is_late", sa.Boolean, "Whether it was written after the release, if that is known."),
    sa.ForeignKeyConstraint(["round", "call"], ["call.round", "call.number"]),
)
