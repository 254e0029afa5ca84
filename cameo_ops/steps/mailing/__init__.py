"""Outgoing mail: `notices` decides when a mail is written, and `outbox` stores and sends it.

`subscriptions` holds what recipients have switched off. What a mail says is in `reports.mails`.
"""
