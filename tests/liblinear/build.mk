SUITES += liblinear
liblinear.debian := g++ python3-dev
liblinear.pypi := liblinear-official numpy pytest

test-liblinear: stage
	$(STAGED) "$(VENV)/bin/pytest" --quiet -p no:cacheprovider tests/liblinear
