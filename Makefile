# `make` builds the programs into build/bin and the library into build/lib. See README.md for the other targets.
# SANITIZE=address, thread or fuzzer builds with clang, and with assertions, into a folder of its own.

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.SECONDARY:
.DELETE_ON_ERROR:

CFLAGS ?= -O3 -g1 -DNDEBUG
BUILD := build$(if $(SANITIZE),/$(SANITIZE))
PYTHON := /usr/bin/python3
VERSION := $(shell sed -n 's/.*ISOFORGE_VERSION "\(.*\)"/\1/p' server/engine/base/version.h 2>/dev/null)

SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE_thread := -fsanitize=thread
SANITIZE_fuzzer := $(SANITIZE_address) -fsanitize=fuzzer-no-link
ifdef SANITIZE
CC := clang
CFLAGS := -O1 -g1 -fno-omit-frame-pointer -Wno-pass-failed $(SANITIZE_$(SANITIZE))
endif

SERVER_PACKAGES := libmicrohttpd libcjson libwebsockets epoxy sqlite3 libpq libisal libzstd libturbojpeg libcrypto \
	zlib libcurl
VIEWER_PACKAGES := libcjson libwebsockets epoxy glfw3 libisal libzstd libturbojpeg libcrypto libcurl
LIBRARY_PACKAGES := libcjson epoxy libisal libzstd libturbojpeg libcrypto
IMPORT_PACKAGES := assimp libcjson libcrypto libarchive expat libtiff-4 libpng libturbojpeg libisal libzstd liblz4 liblzma
CLI_PACKAGES := libcjson libcrypto libcurl libisal
libraries = $(shell pkg-config --libs $(1)) -lmeshoptimizer -lamd -lm

# Contraction is off so that a mesh has the same bytes on processors with and without fused multiply-add.
LANGUAGE := -std=c17 -D_GNU_SOURCE -Iserver/engine -Iserver/daemon -I. -ffp-contract=off -fno-math-errno -pthread -fopenmp \
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-psabi \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(SERVER_PACKAGES)))
COMPILE = $(CC) $(LANGUAGE) $(WERROR) $(CPPFLAGS) $(CFLAGS) -ffunction-sections -fdata-sections -MMD -MP
as_cpp = $(patsubst -std=c17,-std=c++17,$(filter-out -Wstrict-prototypes,$(1)))
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,--gc-sections

# GCC's runtime is linked statically; daemon/process.c says why.
OPENMP := $(if $(findstring clang,$(shell $(CC) --version)),-fopenmp,-l:libgomp.a)

# Each *.simd.c file is compiled once per instruction set; base/simd.h picks one at run time.
# Only the *.wide.simd.c files, which base/wide.h describes, gain from AVX-512.
X86 := $(findstring x86_64,$(shell $(CC) -dumpmachine))
AVX2 := -mavx2 -mfma -mbmi -mbmi2 -mpopcnt
AVX512 := $(AVX2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1))) \
	$(if $(X86),$(patsubst %.simd.c,$(BUILD)/obj/%.avx2.o,$(filter %.simd.c,$(1))) \
		$(patsubst %.simd.c,$(BUILD)/obj/%.avx512.o,$(filter %.wide.simd.c,$(1))))

IMPORT_SOURCES := $(wildcard server/engine/formats/import/*.c server/engine/formats/import/*.cpp)
ENGINE_SOURCES := $(filter-out $(IMPORT_SOURCES),$(wildcard server/engine/*.c server/engine/*/*.c server/engine/*/*/*.c))
SERVER_SOURCES := $(ENGINE_SOURCES) $(wildcard server/daemon/*/*.c)
CLIENT_SOURCES := $(wildcard client/*.c)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*_test.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))
ENGINE := $(BUILD)/libengine.a
SERVER := $(BUILD)/libserver.a
SUPPORT := $(BUILD)/libsupport.a
PROGRAMS := $(addprefix $(BUILD)/bin/,isoforged isoforge isoforge-view isoforge-import)

# The number rises whenever a change to isoforge.h breaks programs that were built before it.
SONAME := libisoforge.so.0
LIBRARY := $(addprefix $(BUILD)/lib/,$(SONAME) libisoforge.so pkgconfig/isoforge.pc)

.PHONY: all clean
all: $(PROGRAMS) $(if $(SANITIZE),,$(LIBRARY))

# The programs and the library share the engine's objects.
$(BUILD)/obj/server/engine/%: LANGUAGE := $(filter-out -Iserver/daemon,$(LANGUAGE)) -fPIC -fvisibility=hidden

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) $(if $(filter %.simd.c,$<),-DSIMD_LEVEL=baseline) -c $< -o $@

$(BUILD)/obj/%.avx2.o: %.simd.c Makefile
	@mkdir -p $(@D)
	@echo "cc $< (AVX2)"
	@$(COMPILE) -DSIMD_LEVEL=avx2 $(AVX2) -c $< -o $@

$(BUILD)/obj/%.avx512.o: %.simd.c Makefile
	@mkdir -p $(@D)
	@echo "cc $< (AVX-512)"
	@$(COMPILE) -DSIMD_LEVEL=avx2 -DSIMD_AVX512 $(AVX512) -c $< -o $@

# C++ is only for calling libraries that have no C interface. Checking vptr needs a runtime that a C link lacks.
$(BUILD)/obj/%.o: %.cpp Makefile
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(call as_cpp,$(COMPILE)) -fno-sanitize=vptr -c $< -o $@

# Pictures need only agree within a tolerance, so there the compiler may fuse what it can, as a shader's does.
$(call objects,$(addprefix server/engine/render/balls/,trace_native.wide.simd.c backdrop.wide.simd.c ball_grid.simd.c \
	grid_trace.wide.simd.c grid_picture.wide.simd.c)): LANGUAGE += -ffp-contract=fast
$(call objects,server/engine/render/shade.wide.simd.c): LANGUAGE += -ffp-contract=fast

# The compiler's dependency files do not list what EMBED() pulls in.
$(call objects,$(shell grep -rl --include='*.c' 'EMBED.[a-z]' server client)): \
	$(wildcard shaders/* client/js/*.js server/daemon/web/* server/daemon/api/*.json)

$(ENGINE): $(call objects,$(ENGINE_SOURCES))
$(SERVER): $(call objects,$(SERVER_SOURCES))
$(SUPPORT): $(call objects,$(wildcard tests/unit/support/*.c) $(CLIENT_SOURCES) \
	$(filter-out %/main.c,$(wildcard client/*/*.c)))
$(ENGINE) $(SERVER) $(SUPPORT):
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/bin/isoforged: $(call objects,$(wildcard server/daemon/*.c) $(SERVER_SOURCES))
$(BUILD)/bin/isoforged: LIBRARIES = $(OPENMP) $(call libraries,$(SERVER_PACKAGES))
$(BUILD)/bin/isoforge: $(call objects,$(wildcard client/cli/*.c) $(CLIENT_SOURCES)) $(SERVER)
$(BUILD)/bin/isoforge: LIBRARIES = $(call libraries,$(CLI_PACKAGES))
$(BUILD)/bin/isoforge-view: $(call objects,$(wildcard client/view/*.c) server/daemon/process.c $(CLIENT_SOURCES)) $(SERVER)
$(BUILD)/bin/isoforge-view: LIBRARIES = $(OPENMP) $(call libraries,$(VIEWER_PACKAGES))
$(BUILD)/bin/isoforge-import: $(call objects,$(IMPORT_SOURCES)) $(ENGINE)
$(BUILD)/bin/isoforge-import: LIBRARIES = $(call libraries,$(IMPORT_PACKAGES)) -lbz2 -lnifti2 -ldraco -lstdc++
$(PROGRAMS):
	@mkdir -p $(@D)
	@echo "ld $@"
	@$(LINK) $^ $(LIBRARIES) -o $@

# It is never unloaded, since threads may outlive a dlclose().
$(BUILD)/lib/$(SONAME): $(call objects,$(wildcard server/engine/library/*.c)) $(ENGINE)
	@mkdir -p $(@D)
	@echo "ld $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),-z,defs,-z,nodelete $^ -fopenmp $(call libraries,$(LIBRARY_PACKAGES)) -o $@

$(BUILD)/lib/libisoforge.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/lib/pkgconfig/isoforge.pc: server/engine/isoforge.h server/engine/base/version.h server/engine/isoforge.pc.in
	@install -D -m 644 -t $(BUILD)/include $<
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' server/engine/isoforge.pc.in > $@

# Tests of the two lowest layers link no other library, which keeps those layers free of them.
$(BUILD)/tests/%: LIBRARIES = $(call libraries,$(SERVER_PACKAGES))
$(BUILD)/tests/unit/base/% $(BUILD)/tests/unit/geometry/%: LIBRARIES = -lm
$(BUILD)/tests/unit/geometry/rigid_blend_test: LIBRARIES = -lamd -lm
$(BUILD)/tests/fuzz/%: LDFLAGS += -fsanitize=fuzzer
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT) $(SERVER)
	@mkdir -p $(@D)
	@$(LINK) $^ $(OPENMP) -lcmocka $(LIBRARIES) -o $@

clean:
	rm -rf build

# Optional, so that a copy of the sources alone still builds.
-include server/package/packages.mk server/package/install.mk tests/checks.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
