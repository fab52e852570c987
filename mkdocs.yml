site_name: Calibrant
site_description: Find out whether a model's stated confidence holds, where and why it fails, and repair it.
strict: true
use_directory_urls: false # so that site/index.html opens without a server
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false # the reader's own fonts, so that nothing is fetched
  palette:
    primary: white
    accent: blue
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]

extra_css: [site.css]
hooks: [docs/reference/commands.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            extensions: [docs/reference/docstrings.py]
            filters: ["!^_", "!^(fit_sample|history_after|with_history|report_page|summary_page)$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - index.md
      - Tutorial: tutorial.md
      - Glossary: glossary.md
      - Moving over: moving-over.md
  - Guides:
      - Audit intervals: guides/intervals.md
      - Get intervals that hold: guides/repair.md
      - Probabilities: guides/probabilities.md
      - Forecasts: guides/forecasts.md
      - Updates: guides/updates.md
      - Bayesian networks: guides/networks.md
      - Your own model: guides/your-model.md
      - Choosing a model: guides/evaluate.md
      - Studies: guides/studies.md
      - Gaussian processes: guides/gaussian-processes.md
      - Ensembles: guides/ensembles.md
      - Tables: guides/tables.md
      - Saved models: guides/saved-models.md
  - Methods:
      - Audits: methods/audit.md
      - Repairs and updates: methods/repair.md
      - The default model: methods/default-model.md
      - Probabilities: methods/probabilities.md
      - Forecasts: methods/forecasts.md
      - Bayesian networks: methods/networks.md
      - Choosing a model: methods/evaluate.md
      - Studies: methods/studies.md
      - Gaussian processes: methods/gaussian-processes.md
      - Ensembles: methods/ensembles.md
      - Tables: methods/tables.md
      - Saved models: methods/saved-models.md
  - Reference:
      - reference/index.md
      - Commands: reference/commands.md
      - Auditing: reference/auditing.md
      - Models and repairs: reference/models.md
      - Tables and files: reference/files.md
      - Bayesian networks: reference/networks.md
      - Evaluation: reference/evaluation.md
      - Studies: reference/studies.md
      - Ensembles: reference/ensembles.md
  - Benchmarks:
      - benchmarks/index.md
      - Audits: benchmarks/audit.md
      - The default model: benchmarks/default-model.md
      - Stated and delivered: benchmarks/delivery.md
      - Probabilities: benchmarks/probabilities.md
      - Forecasts: benchmarks/forecasts.md
      - Bayesian networks: benchmarks/networks.md
      - Other libraries' models: benchmarks/libraries.md
      - Choosing a model: benchmarks/evaluate.md
      - Studies: benchmarks/studies.md
      - The published study: published-study.md
      - Gaussian processes: benchmarks/gaussian-processes.md
      - Ensembles: benchmarks/ensembles.md
      - Tables: benchmarks/tables.md
      - Saved models: benchmarks/saved-models.md
      - Beside the first release: benchmarks/release.md
  - Project:
      - Architecture: architecture.md
      - Changelog: changelog.md
