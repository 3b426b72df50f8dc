"""What each method does on test rows, and how sure that is."""
