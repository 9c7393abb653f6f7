# `make run` and `make test` set up all that they need. See docs/internals/development.md.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CONDA := $(shell command -v micromamba || command -v conda)
TOOLS := $(CURDIR)/.tools
SPIRV_VAL := $(TOOLS)/bin/spirv-val
LAVAPIPE := build/lavapipe/lib/libvulkan.so.1
GECKODRIVER := build/geckodriver/bin/geckodriver
DEBIAN_GLSLANG := build/debian-glslang/usr/bin/glslangValidator
SHADERS := build/bench/llama/lib/libggml-vulkan.so
SLANG := $(CURDIR)/build/slang/slangtorch/bin
SCRIPT_TOOLS := $(CURDIR)/build/script-tools
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH:$(SLANG)"
C_SOURCES := $(wildcard native/*/*.c)
C_HEADERS := $(wildcard native/*/*.h)
NATIVE := $(C_SOURCES) $(C_HEADERS) $(wildcard build_support/*.py)
PLANNER := $(wildcard native/support/*.c native/structurize/*.c)
INCLUDES := -Inative -Inative/include
CFLAGS ?= -O2
LIBRARY := build
TRANSFER := build/transfer
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CORPUS ?= $(wildcard ../*/public-tests.tar.xz)
GRAPHS ?= $(wildcard ../*/optimised.tar.xz)
FUZZ_SECONDS ?= 60
TARGETS := devtools/fuzz/target.c devtools/fuzz/plans.c devtools/fuzz/simulation.c
SANITISE := -std=c11 -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: run test lint tools vectors docs stub grammar check-packaging sanitise bench clean
.PHONY: library wheels ports trial transfer
.PHONY: fuzz fuzz-native fuzz-python

run: $(VENV)/installed
	@$(BIN)/spvcfg check $(or $(ARGS),examples)

test: $(VENV)/extra-test tools $(SLANG)/slangc $(if $(CONDA),$(GECKODRIVER) $(SHADERS)) \
		$(if $(shell command -v apt-get),$(DEBIAN_GLSLANG))
	$(WITH_TOOLS) $(BIN)/python -m pytest --numprocesses auto --dist loadfile $(PYTEST_ARGS)

trial: $(VENV)/extra-test $(VENV)/extra-dev tools
	$(WITH_TOOLS) $(BIN)/python -m devtools.trials $(or $(ARGS),--help)

lint: $(VENV)/extra-dev $(SCRIPT_TOOLS)/bin/tsc
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	cd spvcfg/_views/browser && export CONDA_PREFIX="$(SCRIPT_TOOLS)" PATH="$(SCRIPT_TOOLS)/bin:$$PATH" \
		&& biome check --error-on-warnings && tsc
	$(CC) -std=c11 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -fsyntax-only \
		$(INCLUDES) $(C_SOURCES) devtools/*/*.c examples/*.c
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(NATIVE) setup.cfg setup.py pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q spvcfg
	@touch $@

# By name, since asking pip for the extra would compile the C core again.
$(VENV)/extra-%: setup.cfg | $(VENV)/installed
	$(BIN)/python -c \
		'import configparser; c = configparser.ConfigParser(); c.read("setup.cfg"); print(c["options.extras_require"]["$*"])' \
		>$@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@

tools: $(if $(CONDA),$(SPIRV_VAL) $(LAVAPIPE))
	@test -x "$(SPIRV_VAL)" || echo "no micromamba or conda, so no SPIRV-Tools: live tests will be skipped"

$(SPIRV_VAL):
	$(or $(CONDA),$(error this needs micromamba or conda)) create --quiet --yes --prefix "$(TOOLS)" \
		--override-channels --channel conda-forge spirv-tools=2026.4 glslang

$(LAVAPIPE):
	$(or $(CONDA),$(error this needs micromamba or conda)) create --quiet --yes \
		--prefix "$(CURDIR)/build/lavapipe" --override-channels --channel conda-forge \
		mesa-lavapipe libvulkan-loader

# Slang's makers ship slangc in this package. Its other parts, which need PyTorch, are not used.
$(SLANG)/slangc: | $(BIN)/python
	$(INSTALL) --no-deps --target build/slang slangtorch==1.3.22

# Unpacked and not installed, since it would bring an older SPIRV-Tools onto the path.
$(DEBIAN_GLSLANG):
	@mkdir -p build/debian-glslang
	-cd build/debian-glslang && apt-get download -qq glslang-tools && dpkg -x glslang-tools_*.deb .

$(GECKODRIVER):
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/build/geckodriver" --override-channels \
		--channel conda-forge geckodriver

$(SHADERS): | $(VENV)/installed
	$(BIN)/python -c 'from devtools.bench import workloads; workloads.heavy_library()'

$(SCRIPT_TOOLS)/bin/tsc:
	$(or $(CONDA),$(error this needs micromamba or conda)) create --quiet --yes \
		--prefix "$(SCRIPT_TOOLS)" --override-channels --channel conda-forge typescript biome

library: $(LIBRARY)/lib/libspvcfg_structurize.a $(LIBRARY)/include/spvcfg_structurize.h

# One object, so that the core's own names can be hidden from the compiler that links it.
$(LIBRARY)/lib/libspvcfg_structurize.a: $(PLANNER) $(C_HEADERS)
	@mkdir -p $(@D) && rm -f $@
	$(CC) -std=c11 -fPIC -DNDEBUG $(INCLUDES) $(CFLAGS) -r -nostdlib $(filter %.c,$^) -o $(@:.a=.o)
	$(if $(shell command -v objcopy),objcopy --wildcard --keep-global-symbol='spvcfg_*' $(@:.a=.o))
	$(AR) rcs $@ $(@:.a=.o) && rm $(@:.a=.o)

$(LIBRARY)/include/%.h: native/include/%.h
	@mkdir -p $(@D)
	cp $< $@

vectors: $(VENV)/installed $(SPIRV_VAL)
	$(WITH_TOOLS) $(BIN)/python -m devtools.scripts.vectors

docs: $(VENV)/installed
	$(BIN)/python -m devtools.scripts.generate_docs

stub: $(VENV)/installed
	$(BIN)/python -m devtools.scripts.generate_stub

grammar:
	$(PYTHON) -m devtools.scripts.generate_grammar $(or $(GRAMMAR),$(error set GRAMMAR to the grammar's folder))

check-packaging: $(VENV)/extra-dev $(VENV)/extra-test
	devtools/scripts/check_packaging.sh $(PYTHONS)

wheels: $(VENV)/extra-wheels
	$(BIN)/python -m devtools.scripts.wheels

ports: wheels
	devtools/scripts/check_ports.sh $(PYTEST_ARGS)

build/replay: $(NATIVE) $(TARGETS) devtools/fuzz/replay.c
	@mkdir -p build
	$(CC) $(SANITISE) $(INCLUDES) -Wl,--wrap=realloc $(C_SOURCES) $(TARGETS) devtools/fuzz/replay.c -lm -o $@

sanitise: build/replay
	build/replay test_vectors/*/*.spv examples/*.spv

$(TRANSFER): devtools/trials/transfer.c $(NATIVE)
	@mkdir -p $(@D)
	$(CC) -std=c11 -O2 $(INCLUDES) $< native/values/range.c native/values/form.c \
		native/evaluate/arithmetic.c native/decode/*.c native/support/arena.c -lm -o $@

# The tests go up to 3 bits.
transfer: $(TRANSFER)
	$(TRANSFER) 4

build/fuzzer: $(NATIVE) $(TARGETS)
	@mkdir -p build
	clang $(SANITISE) -fsanitize=fuzzer $(INCLUDES) $(C_SOURCES) $(TARGETS) -lm -o $@

fuzz: fuzz-native fuzz-python

fuzz-native: build/fuzzer
	@mkdir -p build/corpus-native
	build/fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 -artifact_prefix=build/ \
		build/corpus-native test_vectors examples

fuzz-python: $(VENV)/extra-fuzz
	@mkdir -p build/corpus-python
	$(BIN)/python -m devtools.fuzz.readers -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 \
		-artifact_prefix=build/ build/corpus-python

# An ordinary installation, since an editable one slows Python's start-up.
bench: $(VENV)/extra-test $(SPIRV_VAL) $(if $(PLOT),$(VENV)/extra-plot)
	$(PYTHON) -m venv --clear --without-pip build/bench/venv
	$(BIN)/python -m pip --python build/bench/venv/bin/python install --quiet .
	$(WITH_TOOLS) $(BIN)/python -m devtools.bench.run --python build/bench/venv/bin/python \
		--spirv-val "$(SPIRV_VAL)" $(CORPUS:%=--corpus %) $(GRAPHS:%=--graphs %) $(PLOT:%=--plot %) $(PARTS)

clean:
	rm -rf $(VENV) .tools build dist *.egg-info spvcfg/*.so
