"""Import fairseq2 and sonar-space, or say how to mend the installation."""

from taebench.base.errors import TaeBenchError


def require_sonar() -> None:
    """Import SONAR's libraries, and raise a TaeBenchError if they do not load."""
    try:
        # soundfile comes first, because it supplies the libsndfile that fairseq2 links to.
        import soundfile  # noqa: F401, I001
        import sonar  # noqa: F401
    except (ImportError, OSError, RuntimeError) as error:
        raise TaeBenchError(
            f"SONAR's libraries do not load: {error}\nRun `taebench doctor`, which says how to mend that."
        ) from None
