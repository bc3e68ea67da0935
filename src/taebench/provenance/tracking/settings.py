"""How MLflow is run here, by the library and by the UI alike."""

from taebench.provenance.tracking.store import OFFLINE, store_uri

__all__ = ["OFFLINE", "store_uri"]
