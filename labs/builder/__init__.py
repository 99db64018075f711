"""Turning the chapters into the report.

Executing and rendering are separate halves. Only `sphinx_extension` and `lexers` import the
rendering tools, so the executing half runs on a GPU host that has none of them.
"""
