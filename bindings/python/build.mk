# The Python package. The Makefile at the root includes this.

PYTHON_BUILT := $(CURDIR)/$(TARGET)/python$(FOR:%=-%)
PYTHON_WHEEL = "$(PYTHON_BUILT)"/mercer-*.whl
PYTHON_BUILDER := build cffi hatchling
PYTHON_PLATFORM := $(if $(EXE),win_amd64,$(if $(PORTABLE)$(FOR),manylinux_2_17_$(ARCH)))

.PHONY: python-archives python-stage test-python test-python-install

# The source package, and a wheel of the library and the program that `all` has built.
python-archives: $(BUILT_IN_FULL)
	@scripts/install-needs $(addprefix pypi:python:,$(PYTHON_BUILDER))
	rm -rf "$(PYTHON_BUILT)"
	mkdir -p "$(PYTHON_BUILT)/prebuilt"
	cp $(PROGRAM) $(BUILT)/$(call shared,mercer) "$(PYTHON_BUILT)/prebuilt"
ifneq ($(filter manylinux%,$(PYTHON_PLATFORM)),)
	patchelf --remove-rpath "$(PYTHON_BUILT)"/prebuilt/*
	scripts/check-portable "$(PYTHON_BUILT)/prebuilt"
endif
	MERCER_PREBUILT="$(PYTHON_BUILT)/prebuilt" MERCER_PLATFORM=$(PYTHON_PLATFORM) \
		"$(VENV)/bin/python" -m build --no-isolation --outdir "$(PYTHON_BUILT)" bindings/python

# PyPI fixes the source package's name, which is also that of the whole source's archive.
binary-archives:: python-archives
	install -D -m 644 -t $(DIST)/python "$(PYTHON_BUILT)"/mercer-*

python-stage: python-archives
	"$(VENV)/bin/pip" install --quiet --disable-pip-version-check --no-deps --force-reinstall $(PYTHON_WHEEL)

SUITES += python
SLOW_SUITES += python-install
# The reasons in sklearn_suite.py are for the tests of this version.
python.pypi := $(PYTHON_BUILDER) pandas polars pytest scikit-learn==1.9.*
test-python: python-stage
	"$(VENV)/bin/pytest" --quiet bindings/python/tests $(PYTEST)
	"$(VENV)/bin/python" -m mercer bindings/python/tests/sklearn_suite.py
	scripts/run-guide python "$(VENV)/bin/python" -W error

python-install.debian := git
python-install.conda := python=3.10
python-install.pypi := $(PYTHON_BUILDER)
test-python-install: python-archives
	$(APART) bindings/python/tests/install target/conda/python-install/bin/python $(PYTHON_WHEEL) \
		"$(PYTHON_BUILT)"/mercer-*.tar.gz

lint.pypi += hatchling
lint::
	cd bindings/python && "$(VENV)/bin/mypy"
