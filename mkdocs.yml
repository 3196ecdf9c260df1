site_name: voicepath
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            heading_level: 3
            docstring_style: numpy
nav:
  - A first study: index.md
  - Your own data: data.md
  - A table of visits: visits.md
  - Statistics without a model: statistics.md
  - AVQI and ABI: indices.md
  - Follow a patient: patient.md
  - Features: features.md
  - Feature dictionary: feature-dictionary.md
  - Selection and models: models.md
  - Evaluation: evaluation.md
  - Ratings: ratings.md
  - Which features matter: importance.md
  - Benchmarks: benchmarks.md
  - Reading the audit: audit.md
  - Other clinics: clinics.md
  - Command line: command-line.md
  - Extending: extending.md
  - Results: results.md
  - Validation: validation.md
  - Performance: performance.md
  - Limits: limits.md
  - API: api.md
