"""The register, under the name by which the contracts' views were opened."""

from taebench.provenance.stores import connect as contracts_only

__all__ = ["contracts_only"]
