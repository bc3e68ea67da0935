"""Turn a draft in LaTeX or Markdown into what it prints."""
