"""From SymPy scalars to NumPy, mpmath and compiled functions."""
