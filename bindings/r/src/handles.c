// The library's objects as external pointers, each tagged with its kind.

#include "glue.h"

static const char *const names[KINDS] = {
    "data", "table", "kernel", "check", "params", "model", "calibrator", "validation", "search", "tuning", "bounds",
};

static kind kind_of(SEXP handle) {
    kind of = 0;
    if (TYPEOF(handle) != EXTPTRSXP) return KINDS;
    while (of < KINDS && R_ExternalPtrTag(handle) != Rf_install(names[of])) of++;
    return of;
}

static void finalize(SEXP handle) {
    void *pointer = R_ExternalPtrAddr(handle);
    switch (kind_of(handle)) {
        case DATA: mercer_data_free(pointer); break;
        case TABLE: mercer_table_free(pointer); break;
        case KERNEL: mercer_kernel_free(pointer); break;
        case CHECK: mercer_check_free(pointer); break;
        case PARAMS: mercer_params_free(pointer); break;
        case MODEL: mercer_model_free(pointer); break;
        case CALIBRATOR: mercer_calibrator_free(pointer); break;
        case VALIDATION: mercer_validation_free(pointer); break;
        case SEARCH: mercer_search_free(pointer); break;
        case TUNING: mercer_tuning_free(pointer); break;
        case BOUNDS: mercer_bounds_free(pointer); break;
        case KINDS: return;
    }
    R_ClearExternalPtr(handle);
    R_SetExternalPtrProtected(handle, R_NilValue);
}

SEXP adopt(kind of, void *pointer, SEXP borrowed) {
    PROTECT(borrowed);
    SEXP handle = PROTECT(R_MakeExternalPtr(pointer, Rf_install(names[of]), borrowed));
    R_RegisterCFinalizerEx(handle, finalize, TRUE);
    UNPROTECT(2);
    return handle;
}

SEXP adopt_checked(mercer_status status, kind of, void *pointer, SEXP borrowed) {
    if (status != MERCER_OK) check(status);
    SEXP handle = PROTECT(adopt(of, pointer, borrowed));
    check(status);
    UNPROTECT(1);
    return handle;
}

void *address(kind of, SEXP handle) {
    if (kind_of(handle) != of) Rf_error("this is not one of mercer's %s handles", names[of]);
    return R_ExternalPtrAddr(handle);
}

SEXP handle_free(SEXP handle) {
    if (kind_of(handle) != KINDS) finalize(handle);
    return R_NilValue;
}

// One that was freed, or read back from a file, is not.
SEXP handle_is_live(SEXP handle) {
    return Rf_ScalarLogical(kind_of(handle) != KINDS && R_ExternalPtrAddr(handle));
}

// Revives the model handle `to` in place, so that every copy of its R object gains.
SEXP handle_move(SEXP from, SEXP to) {
    if (address(MODEL, to)) return to;
    R_RegisterCFinalizerEx(to, finalize, TRUE);
    R_SetExternalPtrAddr(to, address(MODEL, from));
    R_ClearExternalPtr(from);
    return to;
}
