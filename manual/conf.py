"""Sphinx's settings. The site must work offline, so nothing here may name a font or a CDN."""

from pathlib import Path

import commonspace

project = "commonspace"
release = commonspace.__version__
root_doc = "README"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
smartquotes = False  # They would turn the `--` of an option into a dash.

default_role = "literal"
autodoc_typehints = "none"  # The docstrings give the types, with their shapes.
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # Without it, `classes_` loses its underscore.
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = False
html_show_copyright = False
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_use_index = False
html_show_search_summary = False  # A page opened as a file may not fetch the others.
