site_name: Courier Gym
use_directory_urls: false  # so that the built pages also open as files
hooks: [docs/hooks.py]
exclude_docs: "*.py\n__pycache__/"
watch: [README.md, CHANGELOG.md, courier_gym, examples]

# docs/hooks.py makes index.md and changelog.md, and adds to "Reference" and "Files".
nav:
  - Home: index.md
  - Environments:
      - BanditClassification-v0: envs/bandit.md
      - CourierAllocation-v0: envs/allocation.md
      - CourierDispatch-v0: envs/dispatch.md
      - CourierReposition-v0: envs/reposition.md
      - Couriers-v0: envs/couriers.md
      - CourierFleet-v0: envs/fleet.md
      - city.md
      - snapshots.md
  - Agents:
      - agents.md
      - training.md
      - matching.md
      - judging.md
      - offline.md
      - learning.md
  - Your own city:
      - fitting.md
      - logs.md
      - building.md
      - streets.md
      - models.md
  - Reference:
      - Overview: reference.md
      - cli.md
  - Appendix:
      - benchmarks.md
      - speed.md
      - data.md
      - architecture.md
      - glossary.md
      - changelog.md
  - Files: []

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs  # it brings its own fonts and scripts
  highlightjs: false  # which it would fetch
  navigation_depth: 3
extra_css: [site.css]

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
