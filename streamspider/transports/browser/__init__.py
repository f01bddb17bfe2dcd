"""A browser with no network of its own. Whoever asks it for a page answers all its requests."""
