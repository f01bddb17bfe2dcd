"""The HTTP/1.1 client under the download handler, with its DNS, TLS and proxies."""
