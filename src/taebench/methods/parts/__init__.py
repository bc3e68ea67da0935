"""Readers, editors and fitting routines that the method families are built from."""
