"""What operators ask of a frontier, apart from the workers' hot path."""
