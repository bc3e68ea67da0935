"""Rung L3: SONAR through sonar-space and fairseq2, and a miniature of its architecture."""
