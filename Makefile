PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
TESTS ?= tests

.PHONY: demo test lint references lowest

demo: $(VENV)/.installed  ## Enrol the sample's two individuals, and track them by name.
	$(BIN)/keepsight gallery add runs/demo.gallery examples/photos
	$(BIN)/keepsight track examples/clip.mp4 --gallery runs/demo.gallery --out runs/demo --overwrite
	@echo "Open runs/demo/clip/report.html"

test: $(VENV)/.developer  ## Tests that compare with a package or program that is not installed are skipped.
	$(BIN)/pytest $(TESTS)

lint: $(VENV)/.developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

references: $(VENV)/.developer  ## PyTorch and the peers that tests compare with: about 6 GB.
	$(BIN)/pip install --quiet --editable '.[torch]' --group references
	$(BIN)/pip install --quiet --no-deps --group references-without-opencv

lowest: $(VENV)/.developer  ## Tests at the lowest versions that pyproject.toml allows, without PyTorch and Ray.
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: \
		--extra arm --output-file $(LOWEST)/lowest.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/lowest.txt '.[arm]' --group test
	$(LOWEST)/bin/pytest $(TESTS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.developer: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[arm,cluster]' --group dev
	touch $@
