# Tests, linters, benchmarks and fuzzers. docs/development.md says what each target is for.

TEST_PACKAGES := $(DEMO_PACKAGES) libcmocka-dev python3-pytest python3-requests python3-websockets python3-numpy \
	python3-scipy python3-pil python3-jsonschema xvfb xdotool nodejs npm assimp-testmodels gltfpack locales
SANITIZER_PACKAGES := clang llvm libomp-dev libclang-rt-dev
LINT_PACKAGES := $(TEST_PACKAGES) $(SANITIZER_PACKAGES) clang-format clang-tidy mypy libopenvdb-dev libboost-dev
BENCH_PACKAGES := $(TEST_PACKAGES) g++ povray libopenvdb-dev libboost-dev

# Programs that Debian lacks, or has only in old versions, come from conda-forge.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/isoforge
conda_environment = @command -v micromamba >/dev/null || { echo "Install micromamba to get: $(2)" >&2; exit 1; }; \
	micromamba create -q -y -p $(TOOLS)/$(1) -c conda-forge $(2)

NODE_MODULES := tests/web/node_modules/.package-lock.json
C_FILES = $(shell find server client tests -name node_modules -prune -o \( -name '*.[ch]' -o -name '*.cpp' \) -print)
PYTEST := ISOFORGE_BUILD=$(BUILD) $(PYTHON) -m pytest -q
FUZZ_SECONDS ?= 600
# libFuzzer takes 0 to mean a new seed each run.
FUZZ_SEED ?= 0
RELEASES ?= bookworm trixie
ROOTS ?= $(TOOLS)/roots

# Clang 14's leak checker misreads a thread-local block that falls 16 bytes into a page, and crashes: google/sanitizers#1322.
export ASAN_OPTIONS := intercept_tls_get_addr=0
export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/lsan.supp:print_suppressions=0
export TSAN_OPTIONS := ignore_noninstrumented_modules=1:halt_on_error=1
export UBSAN_OPTIONS := print_stacktrace=1

.PHONY: test test-oracles test-debian test-threads test-cluster test-package unit api python lint lint-files format bench fuzz fuzz-all soak tools

$(NODE_MODULES): tests/web/package-lock.json
	npm ci --prefix tests/web --no-audit --no-fund

$(TOOLS)/tools/bin/ruff:
	$(call conda_environment,tools,ruff seaweedfs docker-compose)

$(TOOLS)/bench/bin/pytest:
	$(call conda_environment,bench,'vtk-base>=9.7' nibabel trimesh tifffile pillow lxml networkx scipy numpy requests \
		matplotlib-base websockets jsonschema pytest)

tools: $(TOOLS)/tools/bin/ruff

test:
	$(call ensure,$(TEST_PACKAGES) $(if $(SANITIZE),$(SANITIZER_PACKAGES)))
	@$(MAKE) all unit $(NODE_MODULES)
	@$(MAKE) api
	@$(if $(SANITIZE),,$(MAKE) python)

# The tests in which threads meet.
THREADED_UNITS := $(filter $(foreach layer,base jobs library stream,build/thread/tests/unit/$(layer)/%), \
	$(UNIT_TESTS:$(BUILD)/%=build/thread/%.passed))
THREADED_API := $(addprefix tests/api/test_,$(addsuffix .py,http job_results load stream worlds tickets))

test-threads:
	$(call ensure,$(TEST_PACKAGES) $(SANITIZER_PACKAGES))
	@$(MAKE) SANITIZE=thread all $(THREADED_UNITS)
	@$(MAKE) SANITIZE=thread api ONLY="$(THREADED_API)"

# The API tests run again on PostgreSQL and S3, apart from those that check only shapes, pixels or a client.
STORELESS := viewer inspector javascript docs one_look materials pictures occlusion flights devices ball_light terrain_look \
	morph morph_rigid morph_field_glb morph_pictures poses compress feature_pairs fluids metaballs_scales volume_defaults
test-cluster: export PATH := $(PATH):$(TOOLS)/tools/bin
test-cluster: tools
	$(call ensure,$(TEST_PACKAGES) postgresql nginx-light)
	@$(MAKE) all $(NODE_MODULES)
	$(PYTEST) tests/cluster
	PYTHONPATH=tests/cluster $(PYTEST) -p backend tests/api $(STORELESS:%=--ignore tests/api/test_%.py)

# The readers against the newest VTK, nibabel and trimesh, on files that those write.
test-oracles: $(TOOLS)/bench/bin/pytest all
	ISOFORGE_BUILD=$(BUILD) $< -q $(or $(ONLY),tests/oracles)

test-package:
	$(call ensure,$(TEST_PACKAGES) git help2man dpkg-dev mypy python3-pip python3-venv python3-setuptools python3-wheel)
	$(PYTEST) tests/package

# One release after the other, as each uses every core. Only Debian 13's GLFW speaks Wayland, which weston is to test.
test-debian:
	$(call ensure,debootstrap git)
	for release in $(RELEASES); do tests/in_debian $$release $(ROOTS)/$$release \
		sh -c 'make demo && server/package/ensure-packages weston && make test' || exit; done

unit: $(UNIT_TESTS:%=%.passed)

# The engine looks for isoforge-import in ../bin.
$(BUILD)/tests/unit/bin $(BUILD)/tests/bin: | $(BUILD)/bin/isoforge-import
	@mkdir -p $(@D)
	@ln -sfnr $(BUILD)/bin $@

# Always runs, as the target is never made. A test's output shows whole, and only if it fails.
%_test.passed: %_test $(BUILD)/bin/isoforge-import | $(BUILD)/tests/unit/bin
	@if $< > $<.log 2>&1; then echo "$(<F): $$(grep -F '[  PASSED  ]' $<.log)"; else cat $<.log; exit 1; fi

# The inspector is JavaScript, which no sanitizer sees, and the routes that it calls have their own tests.
api: all $(NODE_MODULES)
	$(PYTEST) $(or $(ONLY),tests/api $(if $(SANITIZE),--ignore tests/api/test_inspector.py))

# Python cannot load a library that was built with a sanitizer; tests/unit/library covers that.
python: all
	$(PYTEST) $(or $(ONLY),tests/python)

lint: tools
	$(call ensure,$(LINT_PACKAGES))
	@$(MAKE) $(NODE_MODULES)
	tests/check_layers
	clang-format --dry-run -Werror $(C_FILES)
	$(TOOLS)/tools/bin/ruff format --check -q tests client/python docs
	$(TOOLS)/tools/bin/ruff check -q tests client/python docs
	cd client/python && mypy --cache-dir $(CURDIR)/$(BUILD)/mypy
	npm run -s lint --prefix tests/web
	@$(MAKE) lint-files FILES="$(filter %.c %.cpp,$(C_FILES))"

# clang-tidy reports the compiler's warnings too, so this is also the -Wall -Wextra -Werror check.
tidy = @echo $(1) | xargs -r -n 4 -P $$(nproc) sh -c \
	'clang-tidy --quiet "$$@" -- $(2) -Werror -DSIMD_LEVEL=baseline -fno-caret-diagnostics' clang-tidy
lint-files:
	$(call tidy,$(filter-out %.cpp,$(FILES)),$(LANGUAGE))
	$(call tidy,$(filter %.cpp,$(FILES)),$(call as_cpp,$(LANGUAGE)))

format: tools
	clang-format -i $(C_FILES)
	$(TOOLS)/tools/bin/ruff format -q tests client/python docs

bench: $(TOOLS)/bench/bin/pytest
	$(call ensure,$(BENCH_PACKAGES))
	@$(MAKE) all $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c)) $(BUILD)/tests/bin $(NODE_MODULES)
	@$(<D)/python tests/bench $(ONLY)

$(BUILD)/tests/bench/load_mesh: LIBRARIES += -lassimp

fuzz:
	$(call ensure,$(TEST_PACKAGES) $(SANITIZER_PACKAGES))
	@$(MAKE) SANITIZE=fuzzer fuzz-all

fuzz-all: $(FUZZERS:%=%.clean)

# The corpus is kept between runs, and a finding lands beside it.
%_fuzz.clean: %_fuzz
	@mkdir -p $<.corpus
	@if $< -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) -timeout=60 -artifact_prefix=$<- $<.corpus \
		$(or $(wildcard tests/fuzz/seeds/$(*F)),tests/inputs) > $<.log 2>&1; \
		then echo "$(<F): $$(tail -n 1 $<.log)"; else tail -n 60 $<.log; exit 1; fi

soak: all
	ISOFORGE_SOAK=1000 $(PYTEST) -s $(addprefix tests/api/test_,durability.py load.py feature_pairs.py)
	@$(MAKE) fuzz
