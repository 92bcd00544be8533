"""Functions that take arrays and return Matplotlib axes. Matplotlib is imported on first use.

`panels` draws single axes; `figures`, `spectra` and `corner` compose the figures of one object; `catalog` and
`completeness` draw those of a whole run.
"""
