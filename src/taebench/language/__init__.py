"""Propositions, their wordings, the cohorts and the certifier."""
