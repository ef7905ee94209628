PYTHON ?= python3
BIN := .venv/bin
SYSTEM_PACKAGES := iproute2 munge openssh-client openssh-server slurm-client slurmctld slurmd

.PHONY: demo test lint test-system bench

demo: .venv/has-base
	@mkdir -p demo
	$(BIN)/coversweep run examples/demo.toml --store demo/demo.zarr
	$(BIN)/coversweep query demo/demo.zarr f --d 5
	$(BIN)/coversweep plot demo/demo.zarr --out demo/f.png

test: .venv/has-test
	$(BIN)/pytest -n 2

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs root, on Debian or Ubuntu. The tests start their own servers, on loopback or in their own network namespaces.
test-system: .venv/has-test
	dpkg -s $(SYSTEM_PACKAGES) >/dev/null 2>&1 || \
	  (apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(SYSTEM_PACKAGES))
	$(BIN)/pytest -m system

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
