"""The error that commands and stages show as a message, without a traceback."""


class TaeBenchError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cause."""
