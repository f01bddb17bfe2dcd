"""What a message may hold beyond the page itself, such as its main text."""
