SUITES += languages
languages.debian := g++ pkgconf r-base-dev r-cran-matrix
languages.pypi = $(python.pypi)

# Julia comes as for its own suite, which `make test SUITES=languages` alone would not install.
test-languages: stage python-stage
	@$(call install_needs,julia)
	$(STAGED) MERCER_STATIC_LIBRARY="$(STAGE)/lib/libmercer.a" tests/languages/run "$(JULIA)" \
		"$(VENV)/bin/python"
