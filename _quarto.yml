# `make docs` renders a copy of the notebooks and docs with this. nbdev reads it through the link nbs/_quarto.yml.
project:
  type: website
  output-dir: _docs
  resources: [explorer.html, LICENSE, results/*]

website:
  title: shiftnb
  description: Learn, teach and explore why image models fail under distribution shift
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - { text: Home, href: index.md }
      - { section: Tutorials, contents: nbs/tutorials/* }
      - section: How to
        contents: [docs/explorer.md, docs/audit.md, docs/sweeps.md, docs/datasets.md, docs/install.md]
      - section: Teaching
        contents: [docs/teaching.md, docs/assignments.md, { text: Slides, href: docs/lecture.qmd }]
      - section: Findings
        contents: [docs/claims.md, docs/results.md, docs/pacs.md, docs/paper.md]
      - section: Chapters
        contents:
          - { section: Data, contents: nbs/data/* }
          - { section: Models, contents: nbs/models/* }
          - { section: Objectives, contents: nbs/objectives/* }
          - { section: Training, contents: nbs/training/* }
          - { section: Evaluation, contents: nbs/evaluation/* }
          - { section: Experiments, contents: nbs/experiments/* }
          - { section: Views, contents: nbs/views/* }
          - section: Around the library
            contents: [nbs/api.ipynb, nbs/cli.ipynb, nbs/course.ipynb, nbs/checks.ipynb, nbs/devices.ipynb, nbs/folders.ipynb]
      - section: Reference
        contents: [docs/reference.md, docs/api.md, docs/glossary.md, docs/reading.md, docs/development.md]

format:
  html:
    theme: [default]
    toc: true
    css: site.css
    html-math-method: mathml  # which browsers draw by themselves, so that a page asks for nothing from outside
    include-after-body: frames.html
    grid: { body-width: 950px, margin-width: 200px }
