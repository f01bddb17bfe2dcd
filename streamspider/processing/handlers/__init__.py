"""One handler for each kind of entry: what its request asks for, and what its answer means."""
