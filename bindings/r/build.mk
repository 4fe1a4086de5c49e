SUITES += r r-source
r-source.debian := git r-base-dev r-cran-remotes
r.debian := r-base-dev $(addprefix r-cran-,e1071 kernlab mass matrix mlbench slam sparsem testthat withr)

test-r: stage
	$(STAGED) MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" bindings/r/tools/check

# This compiles the library once more, as an R user's installation does.
test-r-source:
	CARGO_TARGET_DIR="$(CURDIR)/target/r" bindings/r/tools/install-from-git

archives::
	@$(call install_needs,r-source)
	mkdir -p $(DIST)
	cd $(DIST) && R CMD build "$(CURDIR)/bindings/r"
