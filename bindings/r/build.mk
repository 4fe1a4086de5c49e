SUITES += r
SLOW_SUITES += r-source r-frameworks
r-source.debian := git r-base-dev r-cran-remotes
r-source.pypi := tomlkit
r.debian := r-base-dev $(addprefix r-cran-,e1071 kernlab mass matrix mlbench slam sparsem testthat withr)
# Debian has neither parsnip nor mlr3, so this suite has an R of its own.
r-frameworks.conda := r-base=4.5 $(addprefix r-,caret doparallel future mlr3 mlr3tuning parsnip testthat tune)

# This suite compiles no Rust, so it only checks that the package has every file that the manifest needs.
test-r: stage
	$(APART) $(CARGO) fetch --locked --target "$$(rustc --print host-tuple)" --manifest-path bindings/r/src/rust/Cargo.toml
	$(STAGED) MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" bindings/r/tools/check

test-r-frameworks: stage
	$(APART) PATH="$(CURDIR)/target/conda/r-frameworks/bin:$$PATH" MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" \
		bindings/r/tools/check-frameworks

# These compile the library again, as an R user's installation does. Optimising it would prove no more.
test-r-source: r-archive
	$(APART) CARGO_PROFILE_RELEASE_OPT_LEVEL=0 bindings/r/tools/install-offline $(R_ARCHIVE)
	$(APART) CARGO_TARGET_DIR="$(CURDIR)/target/r" CARGO_PROFILE_RELEASE_OPT_LEVEL=0 \
		bindings/r/tools/install-from-git

R_ARCHIVE := target/r-archive/mercer_$(VERSION).tar.gz

# R's first build puts files in the place of the links to the library's source.
.PHONY: r-archive
r-archive:
	@$(call install_needs,r-source)
	rm -rf target/r-archive && mkdir -p target/r-archive
	cd target/r-archive && $(APART) R CMD build "$(CURDIR)/bindings/r" && tar -xf mercer_*.tar.gz
	$(APART) "$(VENV)/bin/python" bindings/r/tools/vendor.py target/r-archive/mercer
	cd target/r-archive && $(APART) R CMD build mercer

archives:: r-archive
	mkdir -p $(DIST) && cp $(R_ARCHIVE) $(DIST)

lint.pypi += tomlkit
lint::
	"$(VENV)/bin/mypy" --strict bindings/r/tools/vendor.py
