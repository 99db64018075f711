# Build with `gpulab build`, which executes the chapters before Jupyter Book renders them.
title: gpulab
author: The gpulab authors
copyright: ""

only_build_toc_files: true
exclude_patterns: [.*, _build, build, data, docs, kernels, labs, measurements, tests]

execute:
  execute_notebooks: "off"
  timeout: 1800 # seconds that `gpulab build` allows one cell

parse:
  # No dollarmath: a $ in prose is a dollar.
  myst_enable_extensions: [colon_fence, tasklist]

latex:
  use_jupyterbook_latex: false

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list, less Thebe (a script from another host) and others we do not use.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - gpulab.builder.sphinx_extension
    html_context:
      default_mode: auto # light or dark, as the reader's system is
    html_show_copyright: false
    html_copy_source: false
    html_show_search_summary: false # a browser cannot fetch the excerpts from file://
    html_theme_options:
      navbar_persistent: [] # or the search bar is doubled and the sidebar toggle is dead
      use_download_button: false
      pygments_dark_style: github-dark # the default gives types and comments one colour
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_render_markdown_format: myst
    suppress_warnings: [myst.domains, misc.highlighting_failure]
