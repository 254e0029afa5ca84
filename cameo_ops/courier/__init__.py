"""The process for what cannot wait for an Airflow task.

`receiver` takes mail by SMTP, and `loops` fetches the mailbox, checks replies, and retries requests and our own mails.
"""
