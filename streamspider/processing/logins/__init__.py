"""Logging in once for all workers, and noticing when the session has lapsed."""
