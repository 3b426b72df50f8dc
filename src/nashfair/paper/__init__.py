"""The replication of the paper: its data, its claims, and our extensions."""
