"""The catalogue: its columns, and writing, opening and exporting it."""

from starbeat.catalog.columns import INPUT_UNIT, OBJECT_COLUMNS, Column, SideTable

__all__ = ["INPUT_UNIT", "OBJECT_COLUMNS", "Column", "SideTable"]
