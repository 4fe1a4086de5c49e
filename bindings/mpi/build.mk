# The program for MPI. The Makefile at the root includes this.

MPI_CARGO := --manifest-path bindings/mpi/Cargo.toml
MPI_BUILT := bindings/mpi/$(BUILT)

ifneq ($(PORTABLE)$(FOR),)
WITHOUT_MPI := a portable build cannot depend on this system's MPI
else ifeq ($(shell command -v $${MPICC:-mpicc}),)
WITHOUT_MPI := there is no mpicc (on Debian, install libopenmpi-dev and openmpi-bin)
else ifeq ($(LIBCLANG_PATH)$(wildcard /usr/lib/llvm-*/lib/libclang*.so* /usr/lib*/libclang.so*),)
WITHOUT_MPI := there is no libclang (on Debian, install libclang-dev; or set LIBCLANG_PATH)
endif

.PHONY: install-mpi test-mpi
ifndef WITHOUT_MPI
all:: $(MPI_BUILT)/mercer-mpi
install-mpi: $(MPI_BUILT)/mercer-mpi
	$(call install_program,$<,bin/mercer-mpi)
else
install-mpi:
	@echo "Leaving out mercer-mpi: $(WITHOUT_MPI)"
endif

$(MPI_BUILT)/mercer-mpi: $(SOURCES) $(wildcard bindings/mpi/Cargo.* bindings/mpi/src/*)
	$(CARGO_BUILD) $(MPI_CARGO) --target-dir bindings/mpi/$(TARGET)
	@touch $@

install:: install-mpi

uninstall::
	rm -f "$(DEST)/bin/mercer-mpi"

lint.debian += libclang-dev libopenmpi-dev
lint::
	$(CARGO) fmt $(MPI_CARGO) --check
	$(CARGO) clippy $(MPI_CARGO) --target-dir target --locked -- -D warnings

SLOW_SUITES += mpi
mpi.debian := iproute2 libclang-dev libopenmpi-dev openmpi-bin
mpi.pypi := numpy pytest
# A debug build is much quicker to compile, and these tests are small.
test-mpi: stage
	$(MAKE) install-mpi PORTABLE= PROFILE=dev PREFIX="$(CURDIR)/target/mpi" DESTDIR=
	$(STAGED) MERCER_MPI="$(CURDIR)/target/mpi/bin/mercer-mpi" \
		"$(VENV)/bin/pytest" --quiet -p no:cacheprovider bindings/mpi/tests $(PYTEST)
