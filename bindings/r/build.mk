SUITES += r r-source
r-source.debian := git r-base-dev r-cran-remotes
r.debian := r-base-dev $(addprefix r-cran-,e1071 kernlab mass matrix mlbench slam sparsem testthat withr)

test-r: stage
	$(STAGED) MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" bindings/r/tools/check

# This compiles the library once more, as an R user's installation does. Optimising it would prove no more.
test-r-source:
	$(APART) CARGO_TARGET_DIR="$(CURDIR)/target/r" CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
		bindings/r/tools/install-from-git

archives::
	@$(call install_needs,r-source)
	mkdir -p $(DIST)
	cd $(DIST) && $(APART) R CMD build "$(CURDIR)/bindings/r"
