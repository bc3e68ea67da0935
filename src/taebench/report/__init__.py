"""The tables and figures in reports/."""
