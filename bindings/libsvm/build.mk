# The LIBSVM libraries and programs. The Makefile at the root includes this.

LIBSVM_CARGO := --manifest-path bindings/libsvm/Cargo.toml
LIBSVM_BUILT := bindings/libsvm/$(BUILT)
LIBSVM_SOURCES := $(shell find bindings/libsvm -name target -prune -o \( -name '*.rs' -o -name 'Cargo.*' \) -print)

all:: $(LIBSVM_BUILT)/svm-train$(EXE)

$(LIBSVM_BUILT)/svm-train$(EXE): $(SOURCES) $(LIBSVM_SOURCES)
	$(CARGO_BUILD) $(LIBSVM_CARGO) --target-dir bindings/libsvm/$(TARGET)
	@touch $@

# Takes the version, the library's soname, and its other name. Windows has one name for every version.
define install_libsvm
$(call install_program,$(LIBSVM_BUILT)/$(call shared,svm$(subst .,,$1)),lib/mercer/libsvm-$1/$(if $(EXE),libsvm.dll,$2))
$(if $(EXE),,for name in $3 $(call shared,svm); do ln -sf $2 "$(DEST)/lib/mercer/libsvm-$1/$$name"; done)
$(call install_text,sed 's/^\(.define LIBSVM_VERSION\).*/\1 $(subst .,,$1)/' bindings/libsvm/svm.h,lib/mercer/libsvm-$1/svm.h)
endef

install::
	$(call install_libsvm,3.24,libsvm.so.3,libsvm.so.2)
	$(call install_libsvm,3.37,libsvm.so.4,libsvm.so.3)
	for name in svm-{train,predict,scale}$(EXE); do \
		$(call install_program,$(LIBSVM_BUILT)/$$name,lib/mercer/bin/$$name) || exit; done
ifeq ($(SYSTEM),linux)
	$(call install_program,$(LIBSVM_BUILT)/libsvm_audit.so,lib/mercer/libsvm-audit.so)
endif

uninstall::
	rm -rf "$(DEST)"/lib/mercer/{libsvm-3.24,libsvm-3.37,libsvm-audit.so,bin}
	[[ ! -d "$(DEST)/lib/mercer" ]] || find "$(DEST)/lib/mercer" -maxdepth 0 -empty -delete

# Clippy links nothing, so it can share the engine's folder and the dependencies that are checked there.
lint::
	$(CARGO) fmt $(LIBSVM_CARGO) --all --check
	$(CARGO) clippy $(LIBSVM_CARGO) --target-dir target --locked --all-targets -- -D warnings

SUITES += libsvm
libsvm.debian := binutils g++ libalgorithm-svm-perl libsvm-dev libsvm-tools locales python3-dev \
	python3-libsvm r-cran-e1071 valgrind
libsvm.pypi := libsvm-official==3.37.0 numpy pytest
.PHONY: test-libsvm
test-libsvm: stage
	$(STAGED) "$(VENV)/bin/pytest" --quiet -p no:cacheprovider bindings/libsvm/tests $(PYTEST)
