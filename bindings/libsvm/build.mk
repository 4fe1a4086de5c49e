# The LIBSVM libraries and programs. The Makefile at the root includes this.

LIBSVM_CARGO := --manifest-path bindings/libsvm/Cargo.toml
LIBSVM_BUILT := bindings/libsvm/$(BUILT)
LIBSVM_SOURCES := $(shell find bindings/libsvm -name target -prune -o \( -name '*.rs' -o -name 'Cargo.*' \) -print)

all:: $(LIBSVM_BUILT)/svm-train

$(LIBSVM_BUILT)/svm-train: $(SOURCES) $(LIBSVM_SOURCES)
	$(CARGO_BUILD) $(LIBSVM_CARGO) --target-dir bindings/libsvm/$(TARGET)
	@touch $@

# Takes the version, the library's soname, and its other name.
define install_libsvm
install -D -m 755 $(LIBSVM_BUILT)/libsvm$(subst .,,$1).so "$(DEST)/lib/mercer/libsvm-$1/$2"
ln -sf $2 "$(DEST)/lib/mercer/libsvm-$1/$3"
ln -sf $2 "$(DEST)/lib/mercer/libsvm-$1/libsvm.so"
sed 's/^\(.define LIBSVM_VERSION\).*/\1 $(subst .,,$1)/' bindings/libsvm/svm.h \
	| install -m 644 /dev/stdin "$(DEST)/lib/mercer/libsvm-$1/svm.h"
endef

install::
	$(call install_libsvm,3.24,libsvm.so.3,libsvm.so.2)
	$(call install_libsvm,3.37,libsvm.so.4,libsvm.so.3)
	install -m 755 $(LIBSVM_BUILT)/libsvm_audit.so "$(DEST)/lib/mercer/libsvm-audit.so"
	install -D -m 755 -t "$(DEST)/lib/mercer/bin" $(LIBSVM_BUILT)/svm-{train,predict,scale}

uninstall::
	rm -rf "$(DEST)"/lib/mercer/{libsvm-3.24,libsvm-3.37,libsvm-audit.so,bin}
	[[ ! -d "$(DEST)/lib/mercer" ]] || rmdir --ignore-fail-on-non-empty "$(DEST)/lib/mercer"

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
