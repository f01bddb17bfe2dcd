"""From a response to an outcome: links offered, a message made, and the lease ended."""
