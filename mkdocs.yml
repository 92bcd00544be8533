site_name: starbeat
theme: readthedocs
use_directory_urls: false
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_source: false
            show_bases: false
            inherited_members: true
            heading_level: 3
nav:
  - index.md
  - Guides:
      - one-star.md
      - survey.md
      - blind-survey.md
      - binaries.md
      - pulsators.md
      - models.md
      - simulation.md
      - quasars.md
      - cepheids.md
      - report.md
      - troubleshooting.md
      - cluster.md
      - own-classes.md
      - training.md
  - Reference:
      - formats.md
      - columns.md
      - api.md
      - method.md
      - benchmarks.md
      - classifier.md
      - cepheid-models.md
      - data.md
      - reproduction.md
      - conversions.md
      - architecture.md
