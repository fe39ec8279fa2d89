PYTHON ?= python3
INSTALL = -m pip install --quiet --constraint constraints.txt
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: serve test lint model examples

serve: .venv-serve/installed
	.venv-serve/bin/wearline serve

test: lint .venv-clients/installed
	.venv/bin/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PYTHONPATH=serve:train .venv/bin/lint-imports --no-cache

CMAPSS_DIR ?= data/cmapss
model: .venv/installed
	test -e $(CMAPSS_DIR) || .venv/bin/wearline-train download $(CMAPSS_DIR)
	.venv/bin/wearline-train fit $(CMAPSS_DIR) --out models/cmapss.onnx

examples: .venv/installed
	.venv/bin/python examples/make_engines.py

.venv-serve/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-serve
	.venv-serve/bin/python $(INSTALL) --editable .
	touch $@

# On Linux the default index has only torch's CUDA build, with 2.5 GiB of libraries that nothing here uses.
# Where PyTorch's own index cannot be reached, the second install takes that build all the same.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	-.venv/bin/python $(INSTALL) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) torch
	.venv/bin/python $(INSTALL) --editable '.[train,dev]'
	touch $@

# The protocol's clients hold back versions of the service's own libraries, so they live apart.
.venv-clients/installed: tests/clients/requirements.txt
	$(PYTHON) -m venv .venv-clients
	.venv-clients/bin/python -m pip install --quiet --requirement $<
	touch $@
