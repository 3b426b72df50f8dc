"""Deciding new cases with a fitted policy."""
