"""Exact, mpmath and float64 matrices: conversion, rank and pseudoinverse."""

from workbench.arithmetic.exact import exact_pinv
from workbench.arithmetic.singular_values import mp_pinv, mp_rank

__all__ = ["exact_pinv", "mp_pinv", "mp_rank"]
