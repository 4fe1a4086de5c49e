SUITES += julia
julia.debian := git libsvm-tools

# A `julia` on the path serves; otherwise conda-forge's does.
JULIA ?= $(shell command -v julia)
ifeq ($(JULIA),)
JULIA := $(CURDIR)/target/conda/julia/bin/julia
julia.conda := julia=1.12
endif

test-julia: stage
	$(STAGED) bindings/julia/test/run "$(JULIA)"
