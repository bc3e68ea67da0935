"""Cells that a spreadsheet leaves as text."""


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking "=1+1" for a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
