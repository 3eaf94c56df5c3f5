# `concord build` runs the changed notebooks with papermill, stages them beside book/, and compiles that.
# `jupyter-book build .` does the same, through the first extension below.
title: Concordance for survival models
author: The concord developers
copyright: "2026"

# Where students install concord from, and where the buttons for the source and for Binder lead.
# The GitHub workflow fills this in.
repository:
  url: ""

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [references.bib]

sphinx:
  config:
    extensions:
      - concord._jupyter_book
      # Jupyter Book's own list, less Thebe, whose script fails on every page.
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - concord._publish.extension
    # The copy button takes an example's code, without its prompts and its output.
    copybutton_prompt_text: '>>> |[.]{3}(?: |$)'
    copybutton_prompt_is_regexp: true
    language: en
    html_title: Concordance for survival models
    html_context: {default_mode: auto}  # or the theme logs an error on every page
    html_theme_options:
      # Without these two, there are two search boxes and the menu does not open on a phone.
      navbar_persistent: []
      home_page_in_toc: true
      search_bar_text: Search this book
      use_fullscreen_button: false
    # The build copies MathJax here, so that the book works offline.
    mathjax_path: mathjax/tex-chtml.js
    mathjax3_config:
      options: {enableMenu: false}
    myst_heading_anchors: 3
    numfig: false  # "Table 1" always means the paper's
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    nb_merge_streams: true
    bibtex_reference_style: author_year_round
    bibtex_default_style: plain
    default_role: literal
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    suppress_warnings: [myst.domains]
