"""What lies behind a crawl's figures: its URLs, one domain, and its pages. For the dashboard."""
