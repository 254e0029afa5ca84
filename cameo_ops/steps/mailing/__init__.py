"""Outgoing mail: `outbox` stores and sends it, and `notices` warns owners of refused and missing replies.

`subscriptions` holds what recipients have switched off, and `signing` the keys of the links in mails. What a mail says
is in `reports.mails`.
"""
