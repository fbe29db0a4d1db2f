BIN := .venv/bin
STUDIES := $(sort $(basename $(notdir $(wildcard configs/*.yaml))))
SUMMARIES := summary.csv summary.json claims.json manifest.json

# Ends with the reason if a Python cannot run kmx.
define CHECK_PYTHON
import platform, sys
if sys.version_info < (3, 11):
    sys.exit("kmx needs Python 3.11 or newer, but %s is %s. Install a newer one, or name it: "
             "make PYTHON=/path/to/python" % (sys.executable, platform.python_version()))
if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
    sys.exit("kmx needs numba, which has no wheel for Intel Macs. On Apple silicon, use an "
             "arm64 Python: make PYTHON=/path/to/python")
endef
export CHECK_PYTHON
# Apple's python3 is too old, and a newer one often has only its numbered name.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
  $$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break; \
  python=python3; done; echo $$python)

.PHONY: run install test test-with venv lint smoke reproduce bench

run: .venv/.has-kmx  ## The MNIST study.
	$(BIN)/kmx run configs/mnist_kmeanspp.yaml

install: .venv/.has-kmx  ## kmx in .venv.

test: .venv/.has-dev
	$(BIN)/python -m pytest -q -n auto

# In a copy without kmx/, which would hide the kmx that is installed there.
test-with:  ## The tests on another Python that has kmx[dev]: make test-with PYTHON=... ARGS=...
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	git ls-files -z ':!kmx' | tar -cf - --null -T - | tar -xf - -C "$$copy" && \
	cd "$$copy" && $(PYTHON) -m pytest -q $(ARGS)

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

smoke: .venv/.has-kmx  ## Every config with two repeats, and its report, in a temporary folder.
	out=$$(mktemp -d) && trap 'rm -rf "$$out"' EXIT && \
	$(BIN)/kmx run $(STUDIES) --set repeats=2 --out "$$out" >/dev/null && \
	for study in $(STUDIES); do $(BIN)/kmx report "$$out/$$study" || exit 1; done

reproduce: .venv/.has-kmx  ## Every study in full, then the summaries in results/reference.
	$(BIN)/kmx run $(STUDIES) --fresh
	for study in $(STUDIES); do \
	  mkdir -p results/reference/$$study && \
	  (cd results/$$study && cp $(SUMMARIES) ../reference/$$study) || exit 1; \
	done

bench: .venv/.has-bench  ## Options go in ARGS, as in: make bench ARGS="kmeans --mnist DIR"
	$(BIN)/python -m benchmarks $(ARGS)

# A .venv is made again if its Python is too old or gone.
ifneq ($(shell $(BIN)/python -c 'import sys; print(sys.version_info >= (3, 11))' 2>/dev/null),True)
.venv/.has-kmx .venv/.has-dev .venv/.has-bench: venv
endif

venv:
	@$(PYTHON) -c "$$CHECK_PYTHON"
	@test ! -e .venv || echo "Replacing .venv with one made by $(PYTHON)."
	$(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }

.venv/.has-kmx: pyproject.toml
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.has-%: pyproject.toml
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@ .venv/.has-kmx
