site_name: xdsl-xnnpack
site_dir: build/manual
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/mkdocs_hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # they would come from another host
  features: [navigation.sections, content.code.copy, search.highlight]

extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/manual-source] # which the hooks fill
          options:
            heading_level: 3
            docstring_options: { warn_unknown_params: false, warn_missing_types: false } # an entry may name several
            members_order: source
            filters: ["!^_"]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 100

nav:
  - Overview: index.md
  - Compiling:
      - Coming from ExecuTorch: from-executorch.md
      - recipes.md
      - running.md
      - language-models.md
      - python-api.md
      - command-line.md
      - in-an-app.md
      - shapes-and-state.md
      - quantization.md
      - generated-kernels.md
      - c-library.md
      - tuning.md
      - performance.md
      - numerics.md
  - Reference:
      - options.md
      - api.md
      - families.md
      - operators.md
      - refused-operators.md
      - ir.md
      - passes.md
      - builder.md
      - changelog.md
  - Extending:
      - writing-a-pass.md
      - writing-a-back-end.md
      - architecture.md
      - extending.md
      - contributing.md
