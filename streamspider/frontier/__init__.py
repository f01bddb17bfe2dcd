"""The shared frontier: the only code that knows Redis keys."""
