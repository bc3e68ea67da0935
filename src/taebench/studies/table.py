"""The studies, by ID. The stage `calibrate` measures B4, which has no file here."""

from taebench.base.discovery import Table
from taebench.studies.study import Study

STUDIES: Table[Study] = Table("taebench.studies", "STUDY")
