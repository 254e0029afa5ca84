"""Reading and writing local files, whatever they hold.

`reading` and `compression` set limits on size, `writing` leaves a file whole or not at all, `temporary` gives bytes to
code that wants a path, and `spreadsheets` reads the tables that users hand in.
"""
