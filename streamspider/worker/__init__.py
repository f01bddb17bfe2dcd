"""One process of a crawl, apart from Scrapy: what it claims, and what it makes of each reply."""
