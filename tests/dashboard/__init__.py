"""A package, so that its tests share one crawl, which ends with them."""
