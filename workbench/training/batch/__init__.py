"""Batch fits by variable projection."""
