"""How requests are sent: one small interface, and the DNS, proxies and memory behind it."""
