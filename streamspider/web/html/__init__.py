"""Parsing HTML, once for each page."""
