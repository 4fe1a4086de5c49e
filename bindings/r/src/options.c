// The table of machines and options, and a choice of them.

#include "glue.h"

SEXP library_version(void) { return Rf_mkString(mercer_version()); }

SEXP machine_names(void) {
    size_t size;
    check(mercer_machine_names(NULL, 0, &size));
    char *list = R_alloc(size, 1);
    check(mercer_machine_names(list, size, NULL));
    return r_texts(list, size);
}

SEXP machine_task(SEXP machine) { RETURN_TEXTS(mercer_machine_task, text(machine)); }

SEXP option_names(SEXP machine) {
    RETURN_TEXTS(mercer_option_names, Rf_isNull(machine) ? NULL : text(machine));
}

SEXP option_describe(SEXP name, SEXP field) {
    RETURN_TEXTS(mercer_option_describe, text(name), text(field));
}

SEXP params_new(SEXP machine) {
    mercer_params *params;
    check(mercer_params_new(text(machine), &params));
    return adopt(PARAMS, params, R_NilValue);
}

// `value` is a string, a number or a kernel.
SEXP params_set(SEXP handle, SEXP name, SEXP value) {
    mercer_params *params = address(PARAMS, handle);
    if (TYPEOF(value) == EXTPTRSXP) {
        check(mercer_params_set_kernel(params, address(KERNEL, value)));
        R_SetExternalPtrProtected(handle, value);
    } else if (Rf_isString(value)) {
        check(mercer_params_set_str(params, text(name), text(value)));
    } else {
        check(mercer_params_set_f64(params, text(name), Rf_asReal(value)));
    }
    return R_NilValue;
}

SEXP params_set_start(SEXP params, SEXP model) {
    check(mercer_params_set_start(address(PARAMS, params), address(MODEL, model)));
    return R_NilValue;
}

SEXP params_option(SEXP params, SEXP name) {
    RETURN_TEXTS(mercer_params_option, address(PARAMS, params), text(name));
}
