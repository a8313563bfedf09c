# `make lab` and `make test` need only Python 3.11 or later. Each makes .venv and installs what it needs.
PYTHON ?= python3
BIN := .venv/bin
# Notebooks run with an empty run store, so that they really train, and leave yours alone.
FRESH = home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && SHIFTNB_HOME=$$home

.PHONY: lab test changed lint export check-export notebooks pytest integration tutorials test-all seeds outputs
.PHONY: assignments grade docs bench atlas desktop verdicts repairs causes pacs waterbirds backbones results search
.PHONY: new-domain walkthrough

lab test lint check-export notebooks pytest:  ## these work with no make too
	$(PYTHON) tools/tasks.py $@

test-all: test integration tutorials  ## adds the site, paper scale, full-length training and clean installs
	if command -v quarto >/dev/null; then $(MAKE) docs; fi
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m slow

.venv/dev.stamp: settings.ini setup.py pyproject.toml
	$(PYTHON) tools/tasks.py install

export: .venv/dev.stamp  ## write shiftnb/ and README.md from the notebooks
	$(BIN)/python -m tools.export

changed: export  ## export, and run the notebooks that differ from the last commit, and their tests
	$(FRESH) OMP_NUM_THREADS=1 $(BIN)/python -m tools.notebooks --changed

integration: .venv/dev.stamp  ## what needs real data, a browser, UMAP's compiler, a model's download or more processes
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m 'integration and not slow'

tutorials: .venv/dev.stamp  ## the book and the course, whole, on a simulated GPU
	$(FRESH) OMP_NUM_THREADS=1 $(BIN)/python -m tools.notebooks --lessons --simulated-gpu

seeds: .venv/dev.stamp  ## the book on two other seeds; the runs are kept in build/book/
	OMP_NUM_THREADS=1 $(BIN)/python -m tools.book --seeds 1 2

outputs: .venv/dev.stamp  ## run every notebook, and save its outputs for reading
	$(FRESH) OMP_NUM_THREADS=1 $(BIN)/python tools/outputs.py

assignments: .venv/dev.stamp  ## the students' copies in assignments/, and Gradescope's autograders in build/autograders/
	$(BIN)/python -m tools.assignments

grade: .venv/dev.stamp  ## make grade ASSIGNMENT=1 FOLDER=submissions
	$(BIN)/python -m tools.grade "$$ASSIGNMENT" "$$FOLDER"

docs: .venv/dev.stamp  ## run the lessons, and build the site in _docs/; it needs Quarto
	OMP_NUM_THREADS=1 $(BIN)/python -m tools.site

bench: .venv/dev.stamp  ## close other programs first
	$(BIN)/python -m benchmarks.speed

atlas: .venv/dev.stamp  ## about four core-hours from nothing; it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.atlas

desktop: .venv/dev.stamp  ## the paper's tables and figures on its own tasks; about four core-hours, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.desktop

repairs: .venv/dev.stamp  ## every repair on classroom CdSprites; about one core-hour, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.repairs

causes: .venv/dev.stamp  ## the experiments on the claims page and the results page
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.causes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.ablations
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.heads

pacs: .venv/dev.stamp  ## the case study; about 15 core-minutes, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.pacs

waterbirds: .venv/dev.stamp  ## the repairs of a frozen ResNet-18; about 15 core-minutes, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.waterbirds

backbones: .venv/dev.stamp  ## four pretrained models on three real shifts; about one core-hour, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.backbones

new-domain: .venv/dev.stamp  ## detection, shortcuts and few labels on real images; about 30 core-minutes, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.new_domain

walkthrough: .venv/dev.stamp  ## run the commands in docs/audit.md, and put their output there
	$(BIN)/python -m benchmarks.walkthrough

results: .venv/dev.stamp  ## write the docs' tables and pictures from the atlas and results/
	$(BIN)/python -m benchmarks.results

search: .venv/dev.stamp  ## the trials behind the desktop and EuroSAT recipes, and the paper-scale crop; about two core-hours
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.search --again
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.eurosat_search
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.crop

verdicts: .venv/dev.stamp  ## the audit on simulated shifts; about 30 core-minutes, and it resumes
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.verdicts
