"""Keep a spreadsheet from running exported text as a formula."""


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would take for a formula, such as "=1+1"."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
