"""Lending over many epochs, vectorised over people and replicates."""
