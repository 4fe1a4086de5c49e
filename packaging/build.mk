# The archives that `make dist` leaves in $(DIST), and their tests.

DIST := target/dist
BINARY := mercer-$(VERSION)-$(ARCH)-linux

SUITES += packaging
packaging.debian := binutils cmake g++ git libsvm-tools patchelf pkgconf
packaging.conda := gcc_impl_linux-$(ARCH:x86_64=64) sysroot_linux-$(ARCH:x86_64=64)=2.17

.PHONY: archives

dist:
	@$(call install_needs,packaging)
	$(MAKE) PORTABLE=1 archives

archives:: all
	rm -rf $(DIST)/$(BINARY)
	$(MAKE) --silent install PREFIX=$(DIST)/$(BINARY) DESTDIR=
	install -D -m 644 -t $(DIST)/$(BINARY)/share/doc/mercer LICENSE-* docs/*.md
	@# conda-forge's compiler has each file search the compiler's own folder for libraries.
	grep -rlZP '^\x7fELF' --exclude='*.a' $(DIST)/$(BINARY) | xargs -0 patchelf --remove-rpath
	scripts/check-portable $(DIST)/$(BINARY)
	tar -C $(DIST) --owner=0 --group=0 --remove-files -czf $(DIST)/$(BINARY).tar.gz $(BINARY)
	git archive --prefix=mercer-$(VERSION)/ -o $(DIST)/mercer-$(VERSION).tar.gz HEAD

test-packaging: archives
	$(APART) tests/packaging/run $(DIST)/$(BINARY).tar.gz $(DIST)/mercer-$(VERSION).tar.gz
