"""Conversion of files and tables to light curves. `inputs` is the entry point to four steps.

`containers` parses blocks of a table, `dialects` assigns roles to their columns, `objects` assembles rows
into light curves, and `planning` partitions a large input. `plain` opens tables that are not light curves.
"""
