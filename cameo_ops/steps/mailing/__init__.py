"""Outgoing mail: `notices` decides when a mail is written, and `outbox` stores and sends it.

`subscriptions` holds what recipients have switched off, and `signing` the keys of the links in mails. What a mail says
is in `reports.mails`.
"""
