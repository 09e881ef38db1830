# docs/building.md describes the targets. They install what they need: Debian packages, and Python
# packages into .venv. With PYTHON set, or on a machine with a GPU whose python3 has PyTorch, that
# interpreter is used as it is.

BUILD ?= build/dev
WERROR ?= OFF
FUZZ ?= -seed=1 -runs=15000
SWEEP ?= --sweep 10
JOBS ?= $(shell nproc)
export FAMILY
HAS_GPU := $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)

ifndef PYTHON
PYTHON := $(and $(HAS_GPU),$(shell python3 -c \
	'import importlib.util as u, sys; print(sys.executable if u.find_spec("torch") else "")'))
endif
ifeq ($(PYTHON),)
PYTHON := $(CURDIR)/.venv/bin/python
needs = tools/install-needs $(1)
else
needs = @true
endif

PYTEST = $(PYTHON) -m pytest
PYTEST_SHARED = $(PYTEST) -n $(JOBS) --dist worksteal
CONFIGURE = cmake -DOARLOCK_WERROR=$(WERROR) --log-level=WARNING $(CMAKE_FLAGS) \
	-DPython_EXECUTABLE="$$($(PYTHON) -c 'import sys; print(sys.executable)')"
OARLOCK = $(BUILD)/bin/oarlock
VENDOR = OARLOCK_PLUGIN_PATH=$(abspath $(BUILD))/vendor
export PYTHONPATH := $(abspath $(BUILD))/python

.PHONY: all configure vendor demo test test-peers test-gpu test-install bench lint sanitize clean
.PHONY: test-models test-large test-aarch64 wheel fuzz sanitize-gpu check-release generate
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) -j $(JOBS)

configure:
	$(call needs,build)
	$(CONFIGURE) --preset dev -B $(BUILD)

# The typed C calls, the Python stubs and the manual's reference, from the descriptors.
generate: configure
	$(call needs,generate)
	cmake --build $(BUILD) -j $(JOBS) --target oarlock_python
	$(PYTHON) -m tools.generate

# The example vendor, built as a vendor would: out of tree, from installed files alone.
vendor: all
	cmake --install $(BUILD) --prefix $(abspath $(BUILD))/prefix >/dev/null
	cmake -S examples/vendor -B $(BUILD)/vendor -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-DCMAKE_PREFIX_PATH=$(abspath $(BUILD))/prefix --log-level=WARNING \
		"$$(grep '^CMAKE_CUDA_ARCHITECTURES:' $(BUILD)/CMakeCache.txt | sed 's/^/-D/')"
	cmake --build $(BUILD)/vendor -j $(JOBS)
	$(VENDOR) $(OARLOCK) kernels flip | grep acme

# It builds no tests, and the CUDA plug-in only where there is a GPU.
demo:
	$(call needs,demo)
	$(CONFIGURE) --preset demo -DOARLOCK_CUDA=$(if $(HAS_GPU),ON,OFF)
	cmake --build build/demo -j $(JOBS) --target oarlock_python plugins
	PYTHONPATH=$(CURDIR)/build/demo/python $(PYTHON) examples/python/demo.py build/demo/demo.png

test: all
	$(call needs,test)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	OARLOCK_PLUGIN_PATH=$(abspath $(BUILD))/simulator $(PYTEST_SHARED) \
		-m 'not (peers or models or large or gpu)'

test-peers: all
	$(call needs,peers)
	$(PYTEST) -m peers

test-large: all
	$(call needs,test)
	$(PYTEST) -m large

test-models: all
	$(call needs,models)
	$(PYTEST) -m models

test-gpu: vendor
	$(call needs,peers)
	$(VENDOR) tools/each-operator $(OARLOCK) check --device cuda
	$(VENDOR) tools/each-operator $(OARLOCK) check --device acme --cases 20
	$(VENDOR) $(PYTEST_SHARED) -m 'gpu and not (large or alone)'
	$(PYTEST) -m 'gpu and alone'

sanitize-gpu: vendor
	for place in cuda acme; do for tool in memcheck racecheck synccheck; do \
		$(VENDOR) tools/each-operator compute-sanitizer --tool $$tool --error-exitcode 1 \
			$(OARLOCK) check --device $$place --cases 20 --max-elements 65536 || exit; \
	done; done

test-aarch64:
	$(call needs,aarch64)
	cmake --preset aarch64 -DOARLOCK_WERROR=$(WERROR) --log-level=WARNING
	cmake --build build/aarch64 -j $(JOBS) --target quick_check

test-install: all
	$(call needs,wheel)
	tests/install/kit.sh $(BUILD)
	tests/install/pip.sh $(PYTHON)

wheel:
	$(call needs,wheel)
	tools/make-wheel $(PYTHON) dist

bench: all
	$(call needs,bench)
	$(PYTHON) -m bench --json $(BUILD)/bench-cpu.json $(BENCH)
	$(PYTHON) -m bench $(SWEEP) $(BENCH)
ifeq ($(HAS_GPU)$(BENCH),yes)
	$(PYTHON) -m bench --json $(BUILD)/bench-cuda.json --device cuda
	$(PYTHON) -m bench $(SWEEP) --device cuda
endif

lint: all
	$(call needs,lint)
	tools/lint $(PYTHON) $(BUILD)

sanitize:
	$(call needs,build)
	cmake --preset sanitize --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/sanitize -j $(JOBS)
	ctest --test-dir build/sanitize -j $(JOBS) --output-on-failure -LE install
	cmake --preset races --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/races -j $(JOBS) --target test_threads test_concurrency
	ctest --test-dir build/races --output-on-failure -R 'threads|concurrency'

fuzz:
	$(call needs,fuzz)
	cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/fuzz -j $(JOBS) --target fuzz_call
	build/fuzz/tests/fuzz/fuzz_call -max_len=105 -len_control=0 -timeout=60 -verbosity=0 \
		-print_funcs=0 -print_final_stats=1 -artifact_prefix=build/fuzz/ $(FUZZ)

# What is too slow for every change.
check-release: all
	$(call needs,wheel)
	tests/install/pip.sh $(PYTHON) git
	$(OARLOCK) check --device cpu --seed 2 --cases 400
	$(call needs,test)
	$(PYTEST_SHARED) --hypothesis-profile=thorough -m 'not (peers or models or large or gpu)'
	ANALYZER_STEPS=225000 $(MAKE) lint
	$(MAKE) fuzz FUZZ=-max_total_time=1800
ifneq ($(shell command -v nvcc),)
	$(MAKE) vendor wheel
endif
ifeq ($(HAS_GPU),yes)
	$(MAKE) test-gpu sanitize-gpu test-large
endif

clean:
	rm -rf build
