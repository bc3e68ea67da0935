"""Factors outside the grammar: their pairs, their judges, and the editing task on them."""
