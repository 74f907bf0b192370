# Every target sets up what it needs in its own virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
C_FILES := $(shell find src benches tools tests -name '*.[ch]')
CYTHON_FILES := $(wildcard fastloss/_binding/*.pyx fastloss/_binding/*.pxd)
RESULTS := build/races
RIVALS := .venv-rivals

.PHONY: demo quick test test-slow lint format examples review wheel
.PHONY: bench bench-sweep bench-pytest bench-page check-math clean
.PRECIOUS: $(VENV)/extra-%

demo: $(VENV)/built
	$(BIN)/python examples/demo.py

test: $(VENV)/extra-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

# Rebuilds for one instruction set. The next other target builds them all again.
quick: $(VENV)/pip-build
	@test -n "$(ISA)" || { echo "usage: make quick ISA=avx512|avx2|neon|portable"; exit 1; }
	rm -f $(VENV)/built
	FASTLOSS_BUILD_ISA=$(ISA) $(BIN)/python setup.py -q build_ext --inplace

test-slow: $(VENV)/extra-test
	$(BIN)/python -m pytest -q -m slow

lint: $(VENV)/extra-lint $(VENV)/extra-examples
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON_FILES)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy

format: $(VENV)/extra-lint
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

examples: $(VENV)/extra-examples review
	for example in perplexity compare_quantized linear_classifier distill; do \
		$(BIN)/python examples/$$example.py || exit; done
	$(BIN)/python -m pytest -q -m models
	$(BIN)/python examples/calibration.py build/calibration.png
	$(BIN)/python tools/draw_losses.py build/losses.png

# The README's review, on simulated clicks.
review: $(VENV)/extra-review
	rm -rf build/review && mkdir -p build/review
	cd build/review && python ../../examples/click_model.py && fastloss evaluate clicks.parquet:new \
		:clicked --task binary --probs --baseline :old --by :country --cluster :user --intervals \
		--html review.html --plot review.png >/dev/null
	@echo "The page is build/review/review.html."

# From the sdist, so that it holds nothing but what a release would.
wheel: | $(BIN)/python
	$(BIN)/python -m pip install -q build auditwheel patchelf
	rm -rf build/wheel
	env -u FASTLOSS_BUILD_ISA $(BIN)/python -m build --outdir build/wheel
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

bench: $(VENV)/extra-bench $(RIVALS)/ready
	$(BIN)/python benches/race.py standard --save $(RESULTS)/standard.json
	if $(BIN)/fastloss info | grep -q avx512; then \
		$(BIN)/python benches/race.py standard --avx2 --save $(RESULTS)/standard-avx2.json; fi

bench-sweep: $(VENV)/extra-bench $(RIVALS)/ready
	$(BIN)/python benches/race.py others --save $(RESULTS)/others.json
	$(BIN)/python benches/race.py sweep --count 15 --seed 901 --save $(RESULTS)/sweep.json

bench-pytest: $(VENV)/extra-bench $(RIVALS)/ready
	mkdir -p $(RESULTS)
	$(BIN)/python -m pytest benches --benchmark-quiet --benchmark-json $(RESULTS)/pytest.json

bench-page: $(VENV)/extra-bench
	$(BIN)/python benches/report.py $(RESULTS) docs/benchmarks.md

check-math: $(VENV)/extra-build
	$(BIN)/python tools/check_math.py

clean:
	rm -rf $(VENV) $(RIVALS) build dist *.egg-info fastloss/_binding/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/pip-build: | $(BIN)/python
	$(BIN)/python -m pip install -q numpy Cython setuptools
	touch $@

$(VENV)/built: setup.py pyproject.toml $(CYTHON_FILES) $(filter src/%,$(C_FILES)) | $(BIN)/python
	@echo "Compiling fastloss: about three minutes on two cores."
	$(BIN)/python -m pip install -q -e .
	touch $@

# fastloss itself is installed by now, so this only adds the extra's libraries.
$(VENV)/extra-%: pyproject.toml | $(VENV)/built
	$(BIN)/python -m pip install -q 'fastloss[$*]'
	touch $@

# These rivals have no build for Python 3.15. The races go on without them if need be.
$(RIVALS)/ready: benches/rivals.txt
	python3.14 -m venv $(RIVALS) && $(RIVALS)/bin/python -m pip install -q -r $< && touch $@ \
		|| echo "Could not set up Python 3.14 for ONNX Runtime, NumKong and rapidstats; racing without them."
