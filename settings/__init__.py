"""Crawl files. Wheels and eggs carry this folder as the package `streamspider.whitelists`."""
