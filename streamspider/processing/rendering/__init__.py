"""Reading a page in a browser: when to, with which requests, and what to make of it."""
