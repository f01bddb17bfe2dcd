"""What the rules make of a request on its way out, whether Scrapy sends it or `inspect` does."""
