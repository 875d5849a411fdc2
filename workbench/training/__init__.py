"""Estimating (β, α): online trainers, batch fits and dynamic systems."""
