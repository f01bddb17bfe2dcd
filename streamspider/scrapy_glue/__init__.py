"""What joins a worker to Scrapy, for the generic spider and other projects' spiders alike."""
