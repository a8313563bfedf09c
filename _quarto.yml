# nbdev reads this through the link nbs/_quarto.yml.
project:
  type: website
  output-dir: _docs

website:
  title: shiftnb
  description: Learn, teach and explore why image models fail under distribution shift
  navbar:
    search: true
  sidebar:
    style: floating
    contents:
      - index.ipynb
      - { section: Tutorials, contents: tutorials/* }
      - { section: Data, contents: data/* }
      - { section: Models, contents: models/* }
      - { section: Objectives, contents: objectives/* }
      - { section: Training, contents: training/* }
      - { section: Evaluation, contents: evaluation/* }
      - { section: Experiments, contents: experiments/* }
      - { section: Views, contents: views/* }
      - { section: Around the library, contents: [api.ipynb, cli.ipynb, checks.ipynb, devices.ipynb, folders.ipynb] }

format:
  html:
    theme: cosmo
    toc: true
