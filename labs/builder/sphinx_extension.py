"""What the report needs from Sphinx beyond Jupyter Book. `_config.yml` names this module."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.typing import ExtensionMetadata
from sphinx.writers.html5 import HTML5Translator

from gpulab.builder.lexers import CELL_LEXERS
from gpulab.builder.staging import BANNERS_FILE

STATIC = Path(__file__).with_name("static")


def setup(app: Sphinx) -> ExtensionMetadata:
    for language, lexer in CELL_LEXERS.values():
        app.add_lexer(language, lexer)
    app.add_html_math_renderer("as-written", (_inline_formula, None), (_block_formula, None))
    app.add_css_file("gpulab.css", priority=900)  # after the theme's, which it overrides
    app.connect("config-inited", _configure)
    app.connect("doctree-read", _name_cell_languages)
    app.connect("html-page-context", _add_banner)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _configure(app: Sphinx, config: Config) -> None:
    config.html_static_path = [*config.html_static_path, str(STATIC)]
    config.html_math_renderer = "as-written"  # MathJax would come from another host


def _name_cell_languages(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(nodes.literal_block):
        first_word = next(iter(block.astext().split(maxsplit=1)), "")
        if first_word in CELL_LEXERS and block.get("language") == "ipython3":
            block["language"] = CELL_LEXERS[first_word][0]


def _add_banner(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """Added to the finished page: a banner cell would shift the cell numbers in warnings."""
    banners = app.srcdir / BANNERS_FILE
    if doctree is not None and banners.exists():
        context["body"] = json.loads(banners.read_bytes()).get(page, "") + context["body"]


def _inline_formula(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(f"<code>{writer.encode(node.astext())}</code>")
    raise nodes.SkipNode


def _block_formula(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(f"<pre>{writer.encode(node.astext())}</pre>")
    raise nodes.SkipNode
