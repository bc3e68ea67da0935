"""The text of the files that a new project starts with."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from taebench.base.files import read_text


def starting_files(small: bool) -> dict[str, str]:
    """Return the text of each file but dvc.yaml, by path. `small` sizes are for trying things out."""
    environment = Environment(trim_blocks=True, undefined=StrictUndefined)
    texts: Any = environment.from_string(read_text(Path(__file__).with_suffix(".j2"))).module
    return {
        "README.md": texts.readme(small),
        "params.yaml": texts.params(small),
        "evidence/claims/EX.yaml": texts.claims(),
        "methods/nearest_pair.py": read_text(Path(__file__).with_name("example_method.py")),
        ".gitignore": texts.gitignore(),
        ".gitattributes": texts.gitattributes(),
        ".dvcignore": "__pycache__/\n*.pyc\n/.venv/\n",
    }
