PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start many processes, and each would compile vmflow anew.
unexport PYTHONDONTWRITEBYTECODE

# The editable install is a tree of links, so it is made again whenever the set of files changes.
FILES := $(shell find src/vmflow src/ansible_collections flows tasks deployments -type f -not -name '*.pyc' | sort | cksum | cut -d' ' -f1)
LINKED := build/linked-$(FILES)

.PHONY: install demo test test-only test-fast test-guest test-handover test-versions test-slow test-ui test-scale test-live bench chaos chaos-checks chaos-faults chaos-loss docs lint format pins clean

install: $(LINKED)

.venv/synced: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements-dev.txt
	touch $@

$(LINKED): .venv/synced pyproject.toml
	rm -rf build src/*.egg-info *.egg-info
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --reinstall-package vmflow \
		--config-setting editable_mode=strict --editable .
	touch $@

demo: install
	$(BIN)/vmflow demo

test: lint test-only

test-only: install
	$(BIN)/pytest --numprocesses 4

test-fast: install
	$(BIN)/pytest --numprocesses 2 -m "not (server or ui or scale or qemu)"

test-handover: install
	$(BIN)/pytest --numprocesses 3 -m handover

# The ends of the ranges in pyproject.toml, each in an environment of its own.
END_TO_END := tests/compatibility tests/flows/test_sync.py tests/tasks/test_stages.py tests/flows/test_decort.py tests/flows/test_power.py \
	tests/kube/auth/test_connections.py tests/decort/api tests/cli/test_commands.py tests/flowrun/test_approval.py \
	tests/flowrun/test_forms.py tests/server/test_unattended.py
test-versions: test-versions-lowest-direct test-versions-highest
test-versions-%: .venv/synced
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/$*
	$(BIN)/uv pip install --python .venv/$* --compile-bytecode --resolution $* --reinstall-package vmflow ".[sandbox]"
	$(BIN)/uv pip install --quiet --python .venv/$* hypothesis jsonschema mypy pytest pytest-asyncio pytest-timeout pytest-xdist
	PATH="$(CURDIR)/.venv/$*/bin:$$PATH" .venv/$*/bin/pytest --numprocesses 3 $(END_TO_END)

test-slow: install
	$(BIN)/pytest --numprocesses 3 -m slow

# Needs root, and Debian's qemu-system-x86, qemu-utils, mmdebstrap and genisoimage.
test-guest: install
	$(BIN)/pytest -m qemu --capture no --timeout 1800 tests/guest

# Needs chromium on PATH.
test-ui: install
	$(BIN)/pytest -m ui tests/server

test-scale: install
	$(BIN)/pytest -m scale --capture no tests/server

# Against a cluster of your own: make test-live CONFIG=~/.kube/lab CONTEXT=lab IMAGE=https://... [ARGS="--size 10Gi"]
test-live: install
	PYTHONPATH=tests $(BIN)/python -m live --kubeconfig "$$CONFIG" --context "$$CONTEXT" --image "$$IMAGE" $(ARGS)

# Some rows only: make bench ARGS="100 chains --repeats 5"
bench: install
	@$(BIN)/python -m benchmarks $(ARGS)

chaos: chaos-loss chaos-checks chaos-faults

chaos-checks: install
	$(BIN)/pytest --numprocesses 3 -m chaos

LOSS_KUBERNETES ?= 1-60,500000-500064,1000000-1000024
LOSS_DECORT ?= 1-1680,1000000-1000169
chaos-loss: install
	PYTHONPATH=tests $(BIN)/python -m loss --kubernetes "$(LOSS_KUBERNETES)" --decort "$(LOSS_DECORT)"

CHAOS_SEEDS ?= 1-200
chaos-faults: install
	PYTHONPATH=tests $(BIN)/python -m chaos "$(CHAOS_SEEDS)" $(if $(CHAOS_AT_ONCE),--at-once $(CHAOS_AT_ONCE))

docs: install
	$(BIN)/python -m vmflow.server.project > prefect.yaml
	$(BIN)/python -m vmflow.cli.options_page > docs/options.md
	$(BIN)/python -m vmflow.ansible.generate src/ansible_collections/vmflow/cloud

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

pins: .venv/synced
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra sandbox --group dev --output-file requirements-dev.txt pyproject.toml

clean:
	rm -rf .venv build dist src/*.egg-info *.egg-info
