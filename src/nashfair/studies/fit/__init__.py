"""Splitting the cases, and fitting a policy on the training rows."""
