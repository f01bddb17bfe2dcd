"""Puts the spiders of other Scrapy projects, and their own requests, on the frontier."""
