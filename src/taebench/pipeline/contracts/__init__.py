"""Contracts: the rules of a final comparison, fixed before its test items exist."""
