"""How a stored table of sentences says which language it is in."""

import pandas as pd

from taebench.language.lexicon import Language


def language_of(table: pd.DataFrame) -> Language:
    """Return the language of a cohort's items or of a corpus. A table without the column is narrow."""
    return table.language.iloc[0] if "language" in table else "narrow"


def in_language(table: pd.DataFrame, language: Language) -> pd.DataFrame:
    """Return `table` marked with its language. A narrow one keeps the columns that contract 1 hashed."""
    if language == "narrow":
        return table.drop(columns=["patient_number", "agreement"], errors="ignore")
    return table.assign(language=language)
