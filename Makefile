PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
UV_VERSION := 0.13.15
BIOME_VERSION := 2.4.10
BIOME := .tools/node_modules/.bin/biome
# One of uv's torch backends, such as cpu or cu130. Empty takes the usual build.
TORCH ?= $(shell scripts/torch-backend $(BIN))
# Where `make install` needs no compiler. opentimelineio has no wheel for a later Python.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin
PYTHON_VERSIONS := 3.11 3.12 3.13

# The tests start many interpreters, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-quick test-real test-cluster lint bench bench-cluster bench-entities bench-page soak docs lock check-platforms

install: $(VENV)/installed

demo: install
	$(BIN)/longtake demo $(if $(VIDEO),"$$VIDEO")

# glibc would hand each freed frame and tensor back to the kernel, and fault it in again.
test-quick test-real: export GLIBC_TUNABLES := glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456

# The real models take up the time in which the quick tests wait.
test: install
	@$(MAKE) --no-print-directory --old-file install --jobs 2 --keep-going test-quick test-real

test-quick: install
	$(BIN)/pytest --quiet --numprocesses 2 --pin --no-loadscope-reorder -m 'not cluster and not real_models'

# These give way to the quick tests, and their threads do not spin while they wait.
test-real: install
	OMP_WAIT_POLICY=passive nice -n 8 $(BIN)/pytest --quiet tests/real

# Most of these spend their time waiting, so there are more processes than cores. The longest is first.
test-cluster: install .servers/installed
	$(BIN)/pytest --numprocesses 5 --dist loadgroup --no-loadscope-reorder -m 'cluster and not alone' tests/cluster
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m 'cluster and alone' tests/cluster

lint: install $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

bench: install
	$(BIN)/python -m benchmarks.targets "$${FOOTAGE:?name the broadcast folder: make bench FOOTAGE=path}" $(OPTIONS)

bench-cluster: install .servers/installed
	$(BIN)/python -m benchmarks.scaling

bench-entities: install
	$(BIN)/python -m benchmarks.entities

bench-page: install
	$(BIN)/python -m benchmarks.page

soak: install
	$(BIN)/python -m benchmarks.soak

docs: install
	$(BIN)/python -m docs.write_options

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file constraints.txt

# Resolves the lock from wheels alone. Three packages may come as source, which needs no compiler
# either: docopt and face-recognition-models are pure Python, and Faust, which has no wheel for Linux
# on Arm, falls back to it.
check-platforms: $(BIN)/uv
	@for platform in $(PLATFORMS); do for version in $(PYTHON_VERSIONS); do \
		echo "Python $$version on $$platform"; \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet --python $(BIN)/python \
			--python-platform $$platform --python-version $$version \
			--only-binary :all: --no-binary docopt --no-binary faust-streaming \
			--no-binary face-recognition-models \
			--constraints constraints.txt --group dev pyproject.toml >/dev/null || exit; \
	done; done

.servers/installed: tests/cluster/servers/install tests/cluster/servers/pom.xml
	tests/cluster/servers/install .servers
	touch $@

.servers/llama.cpp/installed: tests/real/llama_cpp/install tests/real/llama_cpp/convert.py | $(VENV)/installed
	tests/real/llama_cpp/install $(@D) $(BIN)
	touch $@

$(BIOME): Makefile
	npm install --silent --no-save --prefix .tools @biomejs/biome@$(BIOME_VERSION)
	touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("longtake needs Python 3.11 or later: make PYTHON=python3.12")'
	@$(PYTHON) -c 'import sys; v = "%d.%d" % sys.version_info[:2]; v in sys.argv or print(f"Python {v} lacks some wheels, and needs a C++ compiler. To do without, delete $(VENV) and run make PYTHON=python{sys.argv[-1]}")' $(PYTHON_VERSIONS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)

# The lock is applied as constraints, so that a CPU build of torch brings no CUDA libraries.
$(VENV)/installed: Makefile pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --compile-bytecode --python $(BIN)/python --constraints constraints.txt \
		$(addprefix --torch-backend=,$(TORCH)) --group dev --editable .
	touch $@
