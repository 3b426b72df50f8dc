"""A study's figures and page."""
