"""An OpenSearch index of the newest version of each page, kept through the bulk API."""
