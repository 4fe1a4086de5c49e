# Builds, installs and tests Mercer. docs/installing.md and CONTRIBUTING.md describe the targets.
#
# Building and installing must work with what macOS has: make 3.81, bash 3.2 and BSD's tools.

PREFIX ?= /usr/local
PROFILE ?= release
CARGO ?= cargo

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.PHONY: all install uninstall stage dist demo bench header needs test test-all lint clean

# Each target compiles a crate once, so incremental state would cost time, and make the tests' code slower.
export CARGO_INCREMENTAL ?= 0

# Under `make -j`, cargo and R would look for job slots that make shares only with its own kind.
APART := env -u MAKEFLAGS -u MFLAGS

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SOURCES := Cargo.toml Cargo.lock build.rs cbindgen.toml $(shell find src)
ARCH := $(shell uname -m)
SYSTEM := $(if $(filter Darwin,$(shell uname)),macos,linux)
DEST = $(DESTDIR)$(PREFIX)

PROFILE_DIR := $(PROFILE:dev=debug)

# With FOR=arm or FOR=windows, what is installed is built for that system. With PORTABLE=1 it is built
# for this one's glibc 2.17, by conda-forge's compiler.
ifdef FOR
TARGET := target/systems
ARCH := $(if $(filter arm,$(FOR)),aarch64,x86_64)
SYSTEM := $(FOR:arm=linux)
PROFILE_DIR := $(shell scripts/cross $(FOR))/$(PROFILE_DIR)
BUILDER := scripts/cross $(FOR)
else ifdef PORTABLE
TARGET := target/portable
PORTABLE_CC := $(CURDIR)/target/conda/packaging/bin/$(ARCH)-conda-linux-gnu-gcc
BUILDER := CC="$(PORTABLE_CC)" $(CARGO) --config 'target."cfg(unix)".linker="$(PORTABLE_CC)"'
else
TARGET := target
BUILDER := $(CARGO)
endif

# `$(CARGO_BUILD) --target-dir DIR` leaves its files in DIR/$(PROFILE_DIR).
CARGO_BUILD = $(APART) $(BUILDER) build --locked --profile $(PROFILE)
BUILT := $(TARGET)/$(PROFILE_DIR)

# How this system's programs end, and what cargo calls a shared library there.
EXE := $(if $(filter windows,$(SYSTEM)),.exe)
shared.linux = lib$1.so
shared.macos = lib$1.dylib
shared.windows = $1.dll
shared = $(call shared.$(SYSTEM),$1)
SONAME := $(if $(filter macos,$(SYSTEM)),libmercer.1.dylib,libmercer.so.1)
PROGRAM := $(BUILT)/mercer$(EXE)

# The program writes its own completions and manual pages. A build for another system has one for this
# system write them: that of the make that started it, or else a quick build.
ifdef FOR
HOST_PROGRAM ?= target/debug/mercer
else
export HOST_PROGRAM := $(PROGRAM)
endif

include packaging/static-flags.mk

# Tests use an installation in $(STAGE), which a command finds if it follows $(STAGED).
STAGE := $(CURDIR)/$(TARGET)/stage$(FOR:%=-%)
STAGED = $(APART) PATH="$(STAGE)/bin:$$PATH" PKG_CONFIG_PATH="$(STAGE)/lib/pkgconfig" \
	LD_LIBRARY_PATH="$(STAGE)/lib" MERCER_LIBRARY="$(STAGE)/lib/$(SONAME)"

# Packages from PyPI go into this environment.
VENV := $(CURDIR)/target/venv

# Building and installing

# A file's target, so that `sudo make install` after `make` has no need of cargo. It is not the program
# itself, which `make demo` and cargo build without the GPU's engine.
BUILT_IN_FULL := $(BUILT)/built-in-full

all:: $(BUILT_IN_FULL)

$(BUILT_IN_FULL): $(SOURCES) $(wildcard $(PROGRAM))
	$(CARGO_BUILD) --features gpu --target-dir $(TARGET)
	@touch $@

ifdef FOR
all:: $(HOST_PROGRAM)

target/debug/mercer: $(SOURCES)
	$(APART) $(CARGO) build --locked --target-dir target
	@touch $@
endif

# Each takes a file, and its installed path. `install_text` takes a command that prints the file.
install_file = mkdir -p "$(DEST)/$(dir $2)" && install -m 644 $1 "$(DEST)/$2"
install_program = mkdir -p "$(DEST)/$(dir $2)" && install -m 755 $1 "$(DEST)/$2"
install_text = mkdir -p "$(DEST)/$(dir $2)" && $1 >"$(DEST)/$2" && chmod 644 "$(DEST)/$2"
configured = sed -e 's/@VERSION@/$(VERSION)/' \
	-e 's/@STATIC_FLAGS@/$(strip $(static_flags.$(SYSTEM)) $(gpu_flags.$(SYSTEM)))/' packaging/$1

# Where each shell looks for completions. PowerShell has no such place, so a profile names its file.
SHELLS := bash zsh fish powershell
completions.bash := share/bash-completion/completions/mercer
completions.zsh := share/zsh/site-functions/_mercer
completions.fish := share/fish/vendor_completions.d/mercer.fish
completions.powershell := share/powershell/mercer.ps1
install_completions = $(call install_text,$(HOST_PROGRAM) completions $1,$(completions.$1))

install:: all
	$(call install_program,$(PROGRAM),bin/mercer$(EXE))
	$(call install_file,include/mercer.h,include/mercer.h)
	$(call install_file,$(BUILT)/libmercer.a,lib/libmercer.a)
ifeq ($(SYSTEM),windows)
	$(call install_program,$(BUILT)/mercer.dll,bin/mercer.dll)
	$(call install_file,$(BUILT)/libmercer.dll.a,lib/libmercer.dll.a)
else
	$(call install_program,$(BUILT)/$(call shared,mercer),lib/$(SONAME))
	ln -sf $(SONAME) "$(DEST)/lib/$(call shared,mercer)"
endif
	$(call install_text,$(call configured,mercer.pc),lib/pkgconfig/mercer.pc)
	$(call install_text,$(call configured,mercer-config.cmake),lib/cmake/mercer/mercer-config.cmake)
	$(call install_text,$(call configured,mercer-config-version.cmake),lib/cmake/mercer/mercer-config-version.cmake)
	$(foreach name,$(SHELLS),$(call install_completions,$(name)) &&) true
	umask 022 && $(HOST_PROGRAM) man-pages "$(DEST)/share/man/man1"

uninstall::
	rm -f "$(DEST)"/{bin/mercer{$(EXE),.dll},include/mercer.h,lib/pkgconfig/mercer.pc}
	rm -f "$(DEST)"/lib/{libmercer.a,libmercer.dll.a,$(call shared,mercer),$(SONAME)}
	rm -rf "$(DEST)/lib/cmake/mercer"
	rm -f $(foreach name,$(SHELLS),"$(DEST)/$(completions.$(name))") "$(DEST)"/share/man/man1/mercer{,-*}.1

stage: all
	@rm -rf "$(STAGE)"
	@$(MAKE) --silent install PREFIX="$(STAGE)" DESTDIR=

header:
	cp "$$($(CARGO) check --lib --message-format=json-render-diagnostics \
		| sed -n 's|.*"out_dir":"\(.*/mercer-[0-9a-f]*/out\)".*|\1|p')/mercer.h" include/

clean:
	rm -rf target bindings/*/target fuzz/target

# Trying it out

demo:
	rm -f $(BUILT_IN_FULL)
	$(CARGO_BUILD) --no-default-features --features cli --target-dir $(TARGET)
	$(PROGRAM) train examples/data/iris-train.csv --label species -o $(TARGET)/demo.model
	$(PROGRAM) predict $(TARGET)/demo.model examples/data/iris-test.csv -o $(TARGET)/demo.predictions

bench: all
	benches/run $(BENCH)

# Testing
#
# A suite adds its NAME to SUITES or to SLOW_SUITES, defines `test-NAME`, and lists what that needs in
# NAME.debian, NAME.pypi (installed in $(VENV)) and NAME.conda (from conda-forge, in target/conda/NAME).
# A binding does so in bindings/NAME/build.mk, where it may also add to `all::`, `install::`, `uninstall::`,
# `archives::` and `lint::`.

SUITES := rust c $(ALSO)

install_needs = scripts/install-needs $(foreach suite,$1,$(foreach source,debian pypi conda, \
	$(foreach package,$($(suite).$(source)),'$(source):$(suite):$(package)')))

needs:
	@$(call install_needs,$(SUITES))

# The rust suite uses every core. Each of the others uses about one, so they run side by side. They test
# the debug build that the rust suite has made, unless the packaging suite needs the portable one.
SIDE_BY_SIDE = $(addprefix test-,$(filter-out rust,$(SUITES)))
test: needs
	$(if $(filter rust,$(SUITES)),$(MAKE) test-rust)
	$(if $(SIDE_BY_SIDE),$(MAKE) --jobs=$$(nproc) --output-sync=target $(SIDE_BY_SIDE) \
		$(if $(filter packaging,$(SUITES)),PORTABLE=1,$(if $(filter file,$(origin PROFILE)),PROFILE=dev)))
	@echo "Passed: $(SUITES)"

test-all:
	$(MAKE) test ALSO="$(SLOW_SUITES)"
	$(if $(filter systems,$(SLOW_SUITES)),$(MAKE) test-systems-in-full PORTABLE=1)

rust.debian := gcc libc6-dev
test-rust:
	$(APART) $(CARGO) test --locked --features gpu

c.debian := binutils gcc libc6-dev locales pkgconf valgrind
test-c: stage
	$(STAGED) tests/c/run

lint.debian := shellcheck
lint.pypi := mypy numpy ruff
lint::
	@$(call install_needs,lint)
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --locked --features gpu --all-targets --test gpu -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	git grep -lE '^#!.*\b(ba)?sh$$' ':!*.md' | xargs shellcheck
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	cd benches && "$(VENV)/bin/mypy"

include $(sort $(wildcard bindings/*/build.mk packaging/build.mk tests/*/build.mk))
