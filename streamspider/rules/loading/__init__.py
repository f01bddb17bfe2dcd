"""From users' files and arguments to rules and seeds."""
