site_name: fastemb
use_directory_urls: false  # so that the built pages also open straight from the disk
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
  navigation_depth: 3

hooks:
  - docs/building/repository_layout.py
  - docs/building/command_help.py
exclude_docs: building/
watch: [fastemb, bench_results, README.md, CONTRIBUTING.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions:
              - docs/building/shared_options.py
            docstring_options:
              warn_missing_types: false
            docstring_section_style: list
            filters: ["!^_", "^__(getitem|add)__$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start: README.md
  - Tutorials:
      - Word vectors and how to judge them: docs/tutorials/word-vectors.md
      - Search and duplicates: docs/tutorials/search.md
      - Measuring an association: docs/tutorials/associations.md
      - Speeding up a gensim program: docs/tutorials/gensim.md
  - Word vectors:
      - docs/choosing-a-method.md
      - docs/word-vectors.md
      - docs/similar-words.md
      - docs/subwords.md
      - docs/phrases.md
      - docs/counts-and-svd.md
      - docs/combining-models.md
      - docs/small-corpora.md
      - docs/measuring.md
  - Sentences and search:
      - docs/training-an-encoder.md
      - docs/sentence-vectors.md
      - docs/search.md
      - docs/keywords.md
      - docs/duplicates.md
  - Graphs and baskets:
      - docs/graphs.md
      - docs/recommendations.md
  - Data and scores:
      - docs/reading-text.md
      - docs/reading-tables.md
      - docs/saving-and-exporting.md
      - docs/file-format.md
      - docs/evaluation.md
  - Other tools:
      - docs/gensim-patch.md
      - docs/migrating.md
      - docs/other-libraries.md
  - Scale and production:
      - docs/large-corpora.md
      - docs/dask.md
      - docs/repeatable.md
      - docs/deployment.md
  - Reference:
      - docs/reference/README.md
      - docs/reference/word-vectors.md
      - docs/reference/text-and-counts.md
      - docs/reference/sentences.md
      - docs/reference/files-and-evaluation.md
      - docs/reference/integrations.md
      - docs/reference/options.md
      - docs/reference/commands.md
  - The project:
      - bench_results/README.md
      - docs/benchmarks.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
