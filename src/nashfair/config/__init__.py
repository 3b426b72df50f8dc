"""What a config file can say, and how it is merged and checked."""
