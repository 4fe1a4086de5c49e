SUITES += docs
docs.debian := cmake g++ libsvm-tools pkgconf

test-docs: stage
	$(STAGED) tests/docs/run
