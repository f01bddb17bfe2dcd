"""Pure functions from bytes to facts. Nothing here does I/O."""
