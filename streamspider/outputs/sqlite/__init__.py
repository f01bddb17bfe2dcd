"""The embedded index: an SQLite database of the newest version of each page, and its search."""
