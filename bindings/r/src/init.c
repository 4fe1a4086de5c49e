// Registers the entry points.

#include "glue.h"

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#define REGISTER(name, count) {#name, (DL_FUNC)(void (*)(void))name, count},

static const R_CallMethodDef entry_points[] = {ENTRY_POINTS(REGISTER){NULL, NULL, 0}};

attribute_visible void R_init_mercer(DllInfo *library) {
    R_registerRoutines(library, NULL, entry_points, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
    init_errors();
}
