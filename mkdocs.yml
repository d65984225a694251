site_name: Inlier Lab
strict: true
exclude_docs: "*.py"
hooks: [docs/options.py]
theme:
  name: readthedocs
  highlightjs: false  # which it would fetch from another host
  navigation_depth: 2
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Guides:
      - guides/series.md
      - guides/network.md
      - guides/tables.md
      - guides/teaching.md
      - guides/homework.md
  - The pages:
      - pages/player.md
      - pages/regression.md
      - pages/network.md
      - pages/multiview.md
      - Review and compare: pages/review.md
      - pages/svi-sweeps.md
      - pages/maps-and-pictures.md
  - Reference:
      - reference/commands.md
      - reference/options.md
      - reference/files.md
      - reference/python.md
      - reference/robustgp.md
      - reference/network.md
      - reference/multiview.md
      - reference/matching.md
      - reference/links-and-lessons.md
      - reference/serving.md
      - reference/samples.md
  - Build on it:
      - dashboards.md
      - customising.md
      - extending.md
  - How it works:
      - methods/gp.md
      - methods/series.md
      - methods/multiview.md
      - methods/network.md
      - methods/matching.md
      - glossary.md
      - code.md
  - Results:
      - results/gp.md
      - results/peers.md
      - results/network.md
      - results/multiview.md
      - results/matching.md
      - The papers' experiments: results/papers.md
      - results/explorer.md
