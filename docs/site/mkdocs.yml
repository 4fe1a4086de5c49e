# The manual as a web site: `make site`. hooks.py adds the pages that are not files in docs.

site_name: Mercer
docs_dir: ..
site_dir: ../../target/site
exclude_docs: site/
use_directory_urls: false
hooks: [hooks.py]

# A page that is not in the navigation, and a link that leads nowhere, are errors.
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The theme would otherwise fetch its fonts.
  font: false
  palette:
    primary: blue grey
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
extra_css: [style.css]

plugins:
  - search:
      # So that "validate" finds mercer_model_validate.
      separator: '[\s\-_.,:()]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [../../bindings/python/src]
          options:
            docstring_style: null
            filters: ["!^_"]
            heading_level: 2
            inherited_members: true
            line_length: 100
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: math
          class: math
          format: !!python/name:pymdownx.superfences.fence_div_format
        - name: output
          class: output
          format: !!python/name:pymdownx.superfences.fence_code_format
  - toc:
      permalink: true
      toc_depth: 3

not_in_nav: source/
nav:
  - Getting started:
      - Overview: index.md
      - installing.md
      - concepts.md
      - walk-through.md
  - Languages:
      - Command line: command-line.md
      - Python: python.md
      - R:
          - Guide: r.md
          - r-kernlab.md
          - r-frameworks.md
      - Julia: julia.md
      - C: c.md
      - C++: cpp.md
      - Rust: rust.md
      - libsvm.md
  - Methods:
      - choosing.md
      - machines.md
      - Other machines: methods.md
      - kernels.md
      - strings.md
  - Better models:
      - tuning.md
      - calibration.md
      - regression.md
      - plots.md
      - compression.md
  - At scale:
      - clusters.md
      - gpu.md
      - performance.md
  - Theory:
      - bounds.md
      - consistency.md
  - Reference:
      - options.md
      - files.md
      - c-reference.md
      - python-reference.md
      - limits.md
      - systems.md
      - model-format.md
  - The project:
      - changelog.md
      - contributing.md
      - benchmark.md
