# The tests of ARM Linux under qemu, and of Windows under Wine. Both need an x86-64 machine.

ifeq ($(shell uname -m),x86_64)
SLOW_SUITES += systems
endif

# This is conda-forge's newest Rust that has a standard library for ARM Linux.
SYSTEMS_RUST := 1.94.0
systems.debian := gcc-mingw-w64-x86-64-win32 patchelf qemu-user wine wine64
systems.conda := actionlint gcc_impl_linux-aarch64 sysroot_linux-aarch64=2.17 \
	$(addsuffix =$(SYSTEMS_RUST),rust rust-src $(addprefix rust-std-,aarch64-unknown-linux-gnu \
	aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc))

.PHONY: test-systems test-systems-in-full

# A quick part of each, and a check of what cannot be run.
test-systems: stage
	target/conda/systems/bin/actionlint
	$(APART) scripts/cross unlinked clippy --locked -- -D warnings
	$(APART) scripts/cross unlinked clippy --locked $(LIBSVM_CARGO) -- -D warnings
	$(STAGED) tests/systems/run quick

# This tests the release builds, which users get, and which are many times quicker under qemu.
test-systems-in-full: stage
	@$(call install_needs,systems)
	$(MAKE) FOR=arm PROFILE=release stage binary-archives
	$(MAKE) FOR=windows PROFILE=release stage binary-archives
	$(STAGED) tests/systems/run full
