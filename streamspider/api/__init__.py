"""The Python interface: `crawl` runs a crawl for a loop, and `Crawl` steers a stored one."""
