"""What the runs say about the paper's claims."""
