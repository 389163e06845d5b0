VERSION := $(shell cat .python-version)
BIN := .venv/bin
IS_RIGHT := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2>/dev/null

# uv installs in a fraction of pip's time, but reads none of pip's settings: where it fails, pip goes on.
INDEX = $${PIP_INDEX_URL:-$$($(BIN)/pip config get global.index-url 2>/dev/null)}
INSTALL = index=$(INDEX); $(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python \
	$${index:+--default-index "$$index"} --editable '.[$1]' || $(BIN)/pip install --editable '.[$1]'

# Tests start hundreds of processes, which would each compile the source, and spin on cores that they share.
unexport PYTHONDONTWRITEBYTECODE
PYTEST = OMP_WAIT_POLICY=passive $(BIN)/pytest -q -n 2

.PHONY: demo test test-all lint environment

demo: .venv/.installed
	@$(BIN)/phototrace demo

test: .venv/.installed-dev
	$(PYTEST) -m 'not slow'

test-all: .venv/.installed-dev
	$(PYTEST)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv: environment
	@test -x $@ || { $(BIN)/python -m ensurepip --default-pip >/dev/null && $(BIN)/pip install --quiet uv; }

environment:
	@$(BIN)/python $(IS_RIGHT) && exit; \
	for python in $(PYTHON) python$(VERSION) python3 "$$(uv python find $(VERSION) 2>/dev/null)"; do \
		"$$python" $(IS_RIGHT) && exec "$$python" -m venv --clear .venv; \
	done; \
	echo "phototrace needs Python $(VERSION): get it from python.org/downloads or with 'uv python install $(VERSION)'" >&2; \
	exit 1

.venv/.installed: pyproject.toml $(BIN)/uv
	@echo "Installing into .venv, which takes some minutes the first time..."
	@$(call INSTALL,all)
	@touch $@

.venv/.installed-dev: pyproject.toml $(BIN)/uv
	@echo "Installing into .venv, which takes some minutes the first time..."
	@$(call INSTALL,dev)
	@touch $@ .venv/.installed
