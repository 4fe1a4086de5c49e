# Builds, installs and tests Mercer. docs/installing.md describes each target.

PREFIX ?= /usr/local
PROFILE ?= release
CARGO ?= cargo

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.PHONY: all install uninstall stage dist demo bench header needs test lint clean

# Under `make -j`, cargo and R would look for job slots that make shares only with its own kind.
APART := env --unset=MAKEFLAGS --unset=MFLAGS

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SOURCES := Cargo.toml Cargo.lock build.rs cbindgen.toml $(shell find src)
ARCH := $(shell uname -m)
DEST = $(DESTDIR)$(PREFIX)

# With PORTABLE=1, what is installed is built for glibc 2.17, by conda-forge's compiler.
ifdef PORTABLE
TARGET := target/portable
PORTABLE_CC := $(CURDIR)/target/conda/packaging/bin/$(ARCH)-conda-linux-gnu-gcc
TOOLCHAIN := CC="$(PORTABLE_CC)"
LINKER := --config 'target."cfg(unix)".linker="$(PORTABLE_CC)"'
else
TARGET := target
endif

# `$(CARGO_BUILD) --target-dir DIR` leaves its files in DIR/$(PROFILE_DIR).
CARGO_BUILD = $(APART) $(TOOLCHAIN) $(CARGO) build --locked --profile $(PROFILE) $(LINKER)
PROFILE_DIR := $(PROFILE:dev=debug)
BUILT := $(TARGET)/$(PROFILE_DIR)

# Tests use an installation in $(STAGE), which a command finds if it follows $(STAGED).
STAGE := $(CURDIR)/$(TARGET)/stage
STAGED = $(APART) PATH="$(STAGE)/bin:$$PATH" PKG_CONFIG_PATH="$(STAGE)/lib/pkgconfig" \
	LD_LIBRARY_PATH="$(STAGE)/lib" MERCER_LIBRARY="$(STAGE)/lib/libmercer.so.1"

# Packages from PyPI go into this environment.
VENV := $(CURDIR)/target/venv

# Building and installing

all:: $(BUILT)/mercer

# A file's target, so that `sudo make install` after `make` has no need of cargo.
$(BUILT)/mercer: $(SOURCES)
	$(CARGO_BUILD) --target-dir $(TARGET)
	@touch $@

install:: all
	install -D -m 755 -t "$(DEST)/bin" $(BUILT)/mercer
	install -D -m 644 -t "$(DEST)/include" include/mercer.h
	install -D -m 644 -t "$(DEST)/lib" $(BUILT)/libmercer.a
	install -m 755 $(BUILT)/libmercer.so "$(DEST)/lib/libmercer.so.1"
	ln -sf libmercer.so.1 "$(DEST)/lib/libmercer.so"
	$(call install_versioned,lib/pkgconfig,mercer.pc)
	$(call install_versioned,lib/cmake/mercer,mercer-config.cmake)
	$(call install_versioned,lib/cmake/mercer,mercer-config-version.cmake)

install_versioned = sed 's/@VERSION@/$(VERSION)/' packaging/$2 | install -D -m 644 /dev/stdin "$(DEST)/$1/$2"

uninstall::
	rm -f "$(DEST)"/{bin/mercer,include/mercer.h,lib/libmercer.{a,so,so.1},lib/pkgconfig/mercer.pc}
	rm -rf "$(DEST)/lib/cmake/mercer"

stage: all
	@rm -rf "$(STAGE)"
	@$(MAKE) --silent install PREFIX="$(STAGE)" DESTDIR=

header:
	cp "$$($(CARGO) check --lib --message-format=json-render-diagnostics \
		| sed -n 's|.*"out_dir":"\(.*/mercer-[0-9a-f]*/out\)".*|\1|p')/mercer.h" include/

clean:
	rm -rf target bindings/*/target fuzz/target

# Trying it out

demo: $(BUILT)/mercer
	$(BUILT)/mercer train examples/data/iris-train.csv --label species -o $(TARGET)/demo.model
	$(BUILT)/mercer predict $(TARGET)/demo.model examples/data/iris-test.csv -o $(TARGET)/demo.predictions

bench: all
	benches/run $(BENCH)

# Testing
#
# A suite adds its NAME to SUITES, defines `test-NAME`, and lists what that needs in NAME.debian,
# NAME.pypi (installed in $(VENV)) and NAME.conda (from conda-forge, in target/conda/NAME). A binding
# does so in bindings/NAME/build.mk, where it may also add to `all::`, `install::`, `uninstall::`,
# `archives::` and `lint::`.

SUITES := rust c

install_needs = scripts/install-needs $(foreach suite,$1,$(foreach source,debian pypi conda, \
	$(foreach package,$($(suite).$(source)),'$(source):$(suite):$(package)')))

needs:
	@$(call install_needs,$(SUITES))

# The rust suite uses every core. Each of the others uses about one, so they run side by side. The
# packaging suite needs the portable build, so they all test that one if it is among them.
SIDE_BY_SIDE = $(addprefix test-,$(filter-out rust,$(SUITES)))
test: needs
	$(if $(filter rust,$(SUITES)),$(MAKE) test-rust)
	$(if $(SIDE_BY_SIDE),$(MAKE) --jobs=$$(nproc) --output-sync=target $(SIDE_BY_SIDE) \
		$(if $(filter packaging,$(SUITES)),PORTABLE=1))
	@echo "Passed: $(SUITES)"

rust.debian := gcc libc6-dev
test-rust:
	$(APART) $(CARGO) test --locked

c.debian := binutils gcc libc6-dev locales pkgconf valgrind
test-c: stage
	$(STAGED) tests/c/run

lint.debian := shellcheck
lint.pypi := mypy numpy ruff
lint::
	@$(call install_needs,lint)
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	git grep -lE '^#!.*\b(ba)?sh$$' ':!*.md' | xargs shellcheck
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	cd benches && "$(VENV)/bin/mypy"

include $(sort $(wildcard bindings/*/build.mk packaging/build.mk tests/*/build.mk))
