// Bounds, geometry in feature space, and the choices of options that follow from them.

#include "glue.h"

static const double *figures(SEXP numbers, size_t count) {
    if (length_of(numbers) != count) Rf_error("expected %zu numbers", count);
    return REAL_RO(numbers);
}

// The bound of this `name`, from the numbers that its function takes.
SEXP bounds_plain(SEXP name, SEXP numbers) {
    mercer_bounds *bounds;
    const double *n;
    if (is(text(name), "countable")) {
        n = figures(numbers, 3);
        check(mercer_bound_countable(n[0], n[1], n[2], &bounds));
    } else if (is(text(name), "vc")) {
        n = figures(numbers, 4);
        check(mercer_bound_vc(n[0], n[1], n[2], n[3], &bounds));
    } else if (is(text(name), "margin")) {
        n = figures(numbers, 6);
        check(mercer_bound_margin(n[0], n[1], n[2], n[3], n[4], n[5], &bounds));
    } else {
        n = figures(numbers, 2);
        check(mercer_bound_support_vectors(n[0], n[1], &bounds));
    }
    return adopt(BOUNDS, bounds, R_NilValue);
}

SEXP bounds_of_model(SEXP model, SEXP data, SEXP labels, SEXP delta) {
    mercer_bounds *bounds;
    mercer_status status =
        mercer_model_bounds(address(MODEL, model), address(DATA, data), doubles_or_null(labels),
                            length_of(labels), Rf_asReal(delta), observe, R_NilValue, &bounds);
    return adopt_checked(status, BOUNDS, bounds, R_NilValue);
}

SEXP bounds_minimize(SEXP params, SEXP data, SEXP labels, SEXP option, SEXP values, SEXP delta,
                     SEXP progress) {
    mercer_bounds *bounds;
    mercer_status status = mercer_minimize_risk(
        address(PARAMS, params), address(DATA, data), doubles_or_null(labels), length_of(labels), text(option),
        doubles_or_null(values), length_of(values), Rf_asReal(delta), observe, progress, &bounds);
    return adopt_checked(status, BOUNDS, bounds, params);
}

// What mercer_bounds_NAME gives, for a `position` and a `field` if it takes those.
SEXP bounds_part(SEXP handle, SEXP part, SEXP position, SEXP field) {
    const char *name = text(part);
    const mercer_bounds *bounds = address(BOUNDS, handle);
    if (is(name, "report")) RETURN_NUMBER(mercer_bounds_report, bounds, whole(position), text(field));
    if (is(name, "describe")) RETURN_TEXTS(mercer_bounds_describe, bounds, whole(position), text(field));
    if (is(name, "count")) RETURN_SIZE(mercer_bounds_count, bounds);
    if (is(name, "best")) RETURN_SIZE(mercer_bounds_best, bounds);
    if (!is(name, "model")) Rf_error("bounds have no part called %s", name);
    mercer_model *model;
    check(mercer_bounds_model(bounds, &model));
    return adopt(MODEL, model, R_NilValue);
}

// `schedule` is the factor and beta.
SEXP model_fit_scheduled(SEXP params, SEXP data, SEXP labels, SEXP schedule, SEXP progress) {
    const double *n = figures(schedule, 2);
    mercer_model *model;
    mercer_status status =
        mercer_fit_scheduled(address(PARAMS, params), address(DATA, data), doubles_or_null(labels),
                             length_of(labels), n[0], n[1], observe, progress, &model);
    return adopt_checked(status, MODEL, model, R_NilValue);
}

SEXP kernel_vc_dimension(SEXP kernel, SEXP columns) {
    RETURN_NUMBER(mercer_kernel_vc_dimension, address(KERNEL, kernel), whole(columns));
}

SEXP kernel_radius(SEXP kernel, SEXP data) {
    RETURN_NUMBER(mercer_kernel_radius, address(KERNEL, kernel), address(DATA, data), observe, R_NilValue);
}

// The factor, the exponent, and then the radii.
SEXP kernel_covering(SEXP kernel, SEXP data, SEXP centres) {
    size_t count = whole(centres);
    SEXP found = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)count + 2));
    check(mercer_kernel_covering(address(KERNEL, kernel), address(DATA, data), count, observe, R_NilValue,
                                 REAL(found), REAL(found) + 1, REAL(found) + 2, count));
    UNPROTECT(1);
    return found;
}

SEXP claimed_confidence(SEXP classes, SEXP numbers) {
    const double *n = figures(numbers, 5);
    RETURN_NUMBER(mercer_claimed_confidence, n[0], whole(classes), n[1], n[2], n[3], n[4]);
}
