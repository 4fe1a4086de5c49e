# The archives that `make dist` leaves in $(DIST), and their tests.

DIST := target/dist
BINARY := mercer-$(VERSION)-$(ARCH)-$(SYSTEM)
PORTABLE_PROGRAM := target/portable/$(PROFILE_DIR)/mercer

SLOW_SUITES += packaging
packaging.debian := binutils cmake g++ git libsvm-tools patchelf pkgconf
packaging.conda := gcc_impl_linux-$(ARCH:x86_64=64) sysroot_linux-$(ARCH:x86_64=64)=2.17

.PHONY: archives binary-archives

# An x86-64 machine also builds for ARM and Windows.
dist:
	@$(call install_needs,packaging)
	$(MAKE) PORTABLE=1 archives
ifeq ($(ARCH),x86_64)
	@$(call install_needs,systems)
	$(MAKE) FOR=arm HOST_PROGRAM=$(PORTABLE_PROGRAM) binary-archives
	$(MAKE) FOR=windows HOST_PROGRAM=$(PORTABLE_PROGRAM) binary-archives
endif

archives:: binary-archives
	git archive --prefix=mercer-$(VERSION)/ -o $(DIST)/mercer-$(VERSION).tar.gz HEAD

binary-archives:: all
	rm -rf $(DIST)/$(BINARY)
	$(MAKE) --silent install PREFIX=$(DIST)/$(BINARY) DESTDIR=
	install -D -m 644 -t $(DIST)/$(BINARY)/share/doc/mercer LICENSE-* docs/*.md
ifeq ($(SYSTEM),windows)
	cd $(DIST) && python3 -m zipfile --create $(BINARY).zip $(BINARY) && rm -r $(BINARY)
else
	@# conda-forge's compiler has each file search the compiler's own folder for libraries.
	grep -rlZP '^\x7fELF' --exclude='*.a' $(DIST)/$(BINARY) | xargs -0 patchelf --remove-rpath
	scripts/check-portable $(DIST)/$(BINARY)
	tar -C $(DIST) --owner=0 --group=0 --remove-files -czf $(DIST)/$(BINARY).tar.gz $(BINARY)
endif

test-packaging: archives
	$(APART) tests/packaging/run $(DIST)/$(BINARY).tar.gz $(DIST)/mercer-$(VERSION).tar.gz
