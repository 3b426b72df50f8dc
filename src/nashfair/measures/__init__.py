"""Rates, money and welfare with their intervals, from cases and decisions alone."""
