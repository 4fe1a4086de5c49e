SUITES += cpp
cpp.debian := g++ libarmadillo-dev libeigen3-dev pkgconf valgrind

install::
	install -D -m 644 -t "$(DEST)/include" bindings/cpp/mercer.hpp

uninstall::
	rm -f "$(DEST)/include/mercer.hpp"

test-cpp: stage
	$(STAGED) bindings/cpp/tests/run
