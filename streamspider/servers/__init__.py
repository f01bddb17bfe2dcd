"""Finding server programs, and running the private Redis-compatible server of a data folder."""
