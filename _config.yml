# `python book/build.py` executes the notebooks, dresses them and renders them with these settings.
title: Reaching new users
author: the ecimp developers
copyright: "2027"
only_build_toc_files: true

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

html:
  use_multitoc_numbering: false

latex:
  use_jupyterbook_latex: false

sphinx:
  recursive_update: true
  config:
    # In place of Jupyter Book's own list, which loads Thebe twice and much that no page uses.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: code
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []
    myst_all_links_external: true # the build leads them to the site's pages, and checks them
    nb_output_stderr: error
    nb_merge_streams: true
