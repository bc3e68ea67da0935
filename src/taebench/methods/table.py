"""The method families, by name. To add one, add a file in this folder that assigns `FAMILY`."""

from taebench.base.discovery import Table
from taebench.methods.family import Family

FAMILIES: Table[Family] = Table("taebench.methods", "FAMILY")
