site_name: otonakodomo-env
site_description: The dice-checkers game Dicemond as a reinforcement-learning environment
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette: {primary: deep purple}
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, experiments]
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Start: [index.md, environment.md, agents.md]
  - Train: [libraries.md, training.md, search.md, language-models.md]
  - Experiment: [benchmarking.md, audit.md, variants.md]
  - Reference: [rules.md, encodings.md, formats.md, methods.md, architecture.md, Changelog: changelog.md]
  - API:
      - api/env.md
      - api/agents.md
      - api/experiments.md
      - api/libraries.md
      - api/engine.md
      - api/nn.md
      - api/render.md
