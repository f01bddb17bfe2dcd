"""The life of one process of a crawl, apart from Scrapy: what it claims, and when it stops."""
