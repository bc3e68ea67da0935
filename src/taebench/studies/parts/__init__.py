"""Estimates and models that several studies share."""
