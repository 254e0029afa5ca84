"""Mail as a medium, without what any mail says.

A `letter` becomes a message in `rendering`, with the templates' `filters`, and leaves through `transport`. `imap` reads
the mailbox, and `oauth` logs in to both.
"""
