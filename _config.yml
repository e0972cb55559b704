# `python book/build.py` executes the notebooks and then renders them with these settings.
title: Reaching new users
author: the ecimp developers
copyright: "2027"
only_build_toc_files: true
bibtex_bibfiles: [references.bib]

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

html:
  use_multitoc_numbering: false

launch_buttons:
  binderhub_url: ""

sphinx:
  recursive_update: true
  extra_extensions: [sphinx.ext.autodoc, sphinx-mathjax-offline, sphinx_proof]
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    default_role: code
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []
    myst_heading_anchors: 2
    nb_output_stderr: error
    nb_render_markdown_format: myst
    nb_merge_streams: true
