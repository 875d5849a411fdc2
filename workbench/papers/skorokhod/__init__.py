"""B. A. Skorokhod's paper on training separable models: its claims, derivations and examples."""
