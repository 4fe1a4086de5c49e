# The manual: its site, and the tests of its examples.

# mkdocstrings lays out signatures with ruff.
site.pypi := latex2mathml mkdocs==1.6.* mkdocs-material==9.* mkdocstrings-python ruff
BUILD_SITE = PATH="$(VENV)/bin:$$PATH" mkdocs build --config-file docs/site/mkdocs.yml

.PHONY: site test-docs
site:
	@$(call install_needs,site)
	$(BUILD_SITE)
	@echo "To read it, run: python3 -m http.server --directory target/site"

SUITES += docs
docs.debian := cmake g++ libsvm-tools pkgconf
docs.pypi := $(site.pypi)

test-docs: stage
	$(STAGED) tests/docs/run
	$(BUILD_SITE)

lint.pypi += $(site.pypi)
lint::
	"$(VENV)/bin/mypy" --strict docs/site/hooks.py
