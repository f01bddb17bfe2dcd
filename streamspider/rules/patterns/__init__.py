"""URL patterns: their syntax, and matching many at once."""
