"""Walter: an old gentleman who has seen every show in town, and has views on them all."""
