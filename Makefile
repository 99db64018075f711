# make book      execute the chapters and write _build/html
# make lab       open the chapters in JupyterLab
# make submit    build, and write the archive to hand in; MILESTONE=NAME picks an earlier one
# make install   only set up .venv, which each of the above does when needed
# make clean     delete what was built, but neither .venv nor measurements/
#
# CUDA=12 or CUDA=13 overrides detection until CUDA=auto. docs/install.md has the other settings.
# Written for GNU make 3.81 and BSD tools, which is what a Mac has.

ifeq ($(OS),Windows_NT)
$(error gpulab does not run on native Windows. Run `wsl --install`, and work inside WSL2)
endif

# Some clusters export CUDA as the path of their toolkit.
ifeq ($(origin CUDA),environment)
CUDA_CHOICE := $(filter 12 13 auto,$(CUDA))
else
CUDA_CHOICE := $(CUDA)
endif

TORCH_INDEX ?=
CUDA12_TORCH_INDEX := https://download.pytorch.org/whl/cu126

BIN := .venv/bin
PYTHONS := $(or $(PYTHON),$(BIN)/python python3 python3.13 python3.12 python3.11 python3.14)

.PHONY: book lab submit install clean

book: install
	$(BIN)/gpulab build

lab: install
	$(BIN)/jupyter-lab book/index.ipynb --ServerApp.root_dir=. \
	  --LabApp.default_url=/lab/tree/book/index.ipynb $(if $(filter 0,$(shell id -u)),--allow-root)

# Whatever becomes of the build, the work must be packed.
submit:
	@$(MAKE) --no-print-directory book || echo "The build failed. Packing your work all the same."
	$(BIN)/gpulab submit $(if $(MILESTONE),--milestone '$(MILESTONE)')

install:
	@for python in $(PYTHONS); do \
	  if "$$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then \
	    exec "$$python" -I labs/builder/bootstrap.py --cuda='$(CUDA_CHOICE)' \
	      --torch-index='$(TORCH_INDEX)' --cuda12-torch-index='$(CUDA12_TORCH_INDEX)'; \
	  fi; \
	done; \
	echo "gpulab needs Python 3.11 or later, and none of these is: $(PYTHONS)." >&2; \
	echo "Install one (on a cluster, try 'module avail python'), or give PYTHON=/its/path." >&2; \
	exit 1

clean:
	rm -rf _build build dist .mypy_cache .pytest_cache .ruff_cache
	find . -name .venv -prune -o -name __pycache__ -prune -exec rm -rf {} +

# A handout's Makefile ends here.
#
# make test      run the tests
# make lint      check formatting, lint and types

PYTHON_SOURCES := labs kernels data tests book benchmarks setup.py
TYPED := _build/mypy

.PHONY: test lint

test: install
	$(BIN)/python -m pytest -n 2 --dist loadfile

# mypy knows a package by its folder's name, so it gets a gpulab/ made of links.
lint: install
	$(BIN)/ruff check $(PYTHON_SOURCES)
	$(BIN)/ruff format --check $(PYTHON_SOURCES)
	rm -rf $(TYPED) && mkdir -p $(TYPED)/gpulab
	cd $(TYPED)/gpulab && ln -s ../../../labs/* ../../../kernels ../../../data .
	MYPYPATH=$(TYPED) $(BIN)/mypy -p gpulab
	find labs kernels tests benchmarks \( -name '*.cu' -o -name '*.cuh' -o -name '*.c' \
	  -o -name '*.h' -o -name '*.cpp' \) \
	  -exec $(BIN)/clang-format --dry-run --Werror {} +
