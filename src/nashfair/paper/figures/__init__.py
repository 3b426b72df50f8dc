"""The paper's figures, each drawn from one table."""
