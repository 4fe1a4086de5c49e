SUITES += cpp
cpp.debian := g++ libarmadillo-dev libeigen3-dev pkgconf valgrind

# The installed header is one file: sed puts each part in the place of its #include.
install::
	sed -E -e '/^\/\/.*make install/d' -e 's|^#include "(.*)"|cat bindings/cpp/\1; echo|e' \
		bindings/cpp/mercer.hpp | cat -s | install -D -m 644 /dev/stdin "$(DEST)/include/mercer.hpp"

uninstall::
	rm -f "$(DEST)/include/mercer.hpp"

test-cpp: stage
	$(STAGED) bindings/cpp/tests/run
