SUITES += released
released.debian := g++ liblinear-tools libsvm-tools pkgconf r-base-dev r-cran-matrix

# Julia comes as for its own suite, which `make test SUITES=released` alone would not install.
test-released: stage
	@$(call install_needs,julia)
	$(STAGED) MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" tests/released/run "$(JULIA)"
