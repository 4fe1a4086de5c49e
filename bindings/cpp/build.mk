SUITES += cpp
cpp.debian := g++ libarmadillo-dev libeigen3-dev pkgconf valgrind

# The installed header is one file, with each part in the place of its #include.
JOIN_PARTS := awk -F '"' '/^\/\/.*make install/ { next } /^\#include "/ { system("cat bindings/cpp/" $$2); $$0 = "" } \
	{ print; fflush() }' bindings/cpp/mercer.hpp | cat -s

install::
	$(call install_text,$(JOIN_PARTS),include/mercer.hpp)

uninstall::
	rm -f "$(DEST)/include/mercer.hpp"

test-cpp: stage
	$(STAGED) bindings/cpp/tests/run
