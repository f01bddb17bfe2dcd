"""Running a crawl: what its workers are told, and the parent of their processes."""
