"""Taking replies in. `intake` stores them, and takes files directly; `mails` brings it those that come by mail.

Mail reaches `mails` from the `mailbox`, or from the courier's SMTP server. `probes` are test mails.
"""
