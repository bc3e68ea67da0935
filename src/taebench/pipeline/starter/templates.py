"""The text of the files that a new project starts with."""

from pathlib import Path

from taebench.base.files import read_text
from taebench.base.templates import template_beside


def starting_files(small: bool) -> dict[str, str]:
    """Return the text of each file but dvc.yaml, by path. `small` sizes are for trying things out."""
    texts = template_beside(__file__).module
    return {
        "README.md": texts.readme(small),
        "params.yaml": texts.params(small),
        "evidence/claims/EX.yaml": texts.claims(),
        "methods/nearest_pair.py": read_text(Path(__file__).with_name("example_method.py")),
        ".gitignore": texts.gitignore(),
        ".gitattributes": texts.gitattributes(),
        ".dvcignore": "__pycache__/\n*.pyc\n/.venv/\n",
    }
