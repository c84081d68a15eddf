BIN := .venv/bin
IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
VERSION := -c 'import sys; print(*sys.version_info[:2])'

# `make PYTHON=python3.13` chooses. Otherwise a working .venv stays, and else the first Python that is
# new enough is taken: the `python3` of a Mac is 3.9.
CANDIDATES := $(BIN)/python python3.11 python3 python3.12 python3.13 python3.14 python3.15
ifndef PYTHON
PYTHON := $(shell for one in $(CANDIDATES); do $$one $(IS_SUPPORTED) 2>/dev/null && echo $$one && break; done)
endif

# A part of each area, chosen to need no outside program but git and to take about a minute on two cores.
QUICK := golden stored/test_stored.py test_recording.py test_brief.py test_api.py \
	dream/test_settle.py dream/test_rank.py curated/test_lists.py curated/test_attributes.py \
	sync/test_merging.py recall/test_recalling.py runtimes/test_hooks.py check/test_job.py \
	importing/test_sources.py fleet/test_tools.py worksheet/test_answers.py trust/test_undo.py

.PHONY: demo test quick lint always

demo: .venv/installed
	@$(BIN)/dreamfold demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

quick: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -q -n auto $(addprefix tests/,$(QUICK))

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/check-source $(BIN)

# Makes .venv anew if it is of another Python, lacks pip, or its Python was removed.
.venv/pyvenv.cfg: always
	@"$(or $(PYTHON),false)" $(IS_SUPPORTED) 2>/dev/null || { \
		echo "Dreamfold needs Python 3.11 or later. Install one, or name it: make PYTHON=/path/to/python" >&2; \
		exit 1; }
	@if [ "$$($(BIN)/python $(VERSION) 2>/dev/null)" != "$$("$(PYTHON)" $(VERSION))" ] || [ ! -e $(BIN)/pip ]; then \
		base=$$("$(PYTHON)" -c 'import sys; print(sys._base_executable)') && \
		echo "Making .venv with $$base ..." && "$$base" -m venv --clear .venv; \
	fi

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	@echo "Installing Dreamfold into .venv ..."
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
