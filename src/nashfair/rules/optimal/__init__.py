"""The rule with the most welfare under limits: a few prices, found by column generation."""
