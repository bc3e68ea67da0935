"""Openly licensed English: its documents, their sentences, and items made from them."""
