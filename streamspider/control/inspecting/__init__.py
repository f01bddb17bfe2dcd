"""`inspect`: one URL through a crawl's own handlers, with no Redis, no Scrapy and no output."""
