"""What a reviewer or an author does with the evidence: recompute, rerun, compare, audit and export it."""
