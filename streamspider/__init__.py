"""A distributed, streaming, polite web crawler."""
