"""Telling spider traps from real pages, by their URLs and by their content."""
