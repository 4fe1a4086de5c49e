// Fitting a model, using it, and reading its parts.

#include "glue.h"

// The model borrows the kernel's R functions from `params`, and does not keep them alive.
SEXP model_fit(SEXP params, SEXP data, SEXP labels, SEXP progress) {
    mercer_model *model;
    mercer_status status =
        mercer_fit_observed(address(PARAMS, params), address(DATA, data), doubles_or_null(labels),
                            length_of(labels), observe, progress, &model);
    // A fit may finish though an interrupt is being held.
    SEXP handle = PROTECT(adopt(MODEL, model, R_NilValue));
    check(status);
    UNPROTECT(1);
    return handle;
}

static mercer_output output_named(const char *name) {
    if (!strcmp(name, "scores")) return MERCER_OUTPUT_SCORES;
    if (!strcmp(name, "pair-scores")) return MERCER_OUTPUT_PAIR_SCORES;
    return strcmp(name, "probabilities") ? MERCER_OUTPUT_LABELS : MERCER_OUTPUT_PROBABILITIES;
}

SEXP model_evaluate(SEXP model, SEXP data, SEXP name, SEXP threads, SEXP progress) {
    mercer_output output = output_named(text(name));
    size_t rows, width;
    check(mercer_data_rows(address(DATA, data), &rows));
    check(mercer_model_width(address(MODEL, model), output, &width));
    SEXP values = PROTECT(r_transposed(rows, width));
    check(mercer_model_evaluate(address(MODEL, model), address(DATA, data), output, whole(threads),
                                observe, progress, REAL(values), length_of(values)));
    UNPROTECT(1);
    return values;
}

SEXP model_save(SEXP model, SEXP path) {
    check(mercer_model_save(address(MODEL, model), text(path)));
    return R_NilValue;
}

SEXP model_load(SEXP path) {
    mercer_model *model;
    check(mercer_model_load(text(path), &model));
    return adopt(MODEL, model, R_NilValue);
}

SEXP model_from_bytes(SEXP bytes) {
    mercer_model *model;
    check(mercer_model_from_bytes(RAW_RO(bytes), length_of(bytes), &model));
    return adopt(MODEL, model, R_NilValue);
}

SEXP model_with_kernel(SEXP model, SEXP kernel) {
    mercer_model *made;
    check(mercer_model_with_kernel(address(MODEL, model), address(KERNEL, kernel), &made));
    return adopt(MODEL, made, kernel);
}

// What mercer_model_NAME gives.
SEXP model_part(SEXP handle, SEXP part) {
    const char *name = text(part);
    const mercer_model *model = address(MODEL, handle);
#define PART(which, RETURN) \
    if (!strcmp(name, #which)) RETURN(mercer_model_##which, model)
    PART(to_bytes, RETURN_BYTES);
    PART(machine, RETURN_TEXTS);
    PART(options, RETURN_TEXTS);
    PART(class_names, RETURN_TEXTS);
    PART(warnings, RETURN_TEXTS);
    PART(classes, RETURN_DOUBLES);
    PART(support_vectors, RETURN_DOUBLES);
    PART(coefficients, RETURN_DOUBLES);
    PART(offsets, RETURN_DOUBLES);
    PART(weights, RETURN_DOUBLES);
    PART(intercepts, RETURN_DOUBLES);
    PART(support_indices, RETURN_SIZES);
    PART(support_counts, RETURN_SIZES);
    PART(support_objects, RETURN_SIZES);
    if (!strcmp(name, "kernel")) {
        mercer_kernel *kernel;
        check(mercer_model_kernel(model, &kernel));
        return adopt(KERNEL, kernel, handle);
    }
    if (!strcmp(name, "needs_kernel")) {
        bool needs_kernel;
        check(mercer_model_needs_kernel(model, &needs_kernel));
        return Rf_ScalarLogical(needs_kernel);
    }
    if (strcmp(name, "shape")) Rf_error("a model has no part called %s", name);
    size_t shape[2];
    check(mercer_model_training_rows(model, &shape[0]));
    check(mercer_model_columns(model, &shape[1]));
    return r_sizes(shape, 2);
}

SEXP model_option(SEXP model, SEXP name) {
    RETURN_TEXTS(mercer_model_option, address(MODEL, model), text(name));
}

// A `field` of the whole fit or, unless that is NULL, of one `problem`.
SEXP model_report(SEXP handle, SEXP problem, SEXP field) {
    const mercer_model *model = address(MODEL, handle);
    double value;
    check(Rf_isNull(problem) ? mercer_model_report(model, text(field), &value)
                             : mercer_model_problem_report(model, whole(problem), text(field), &value));
    return Rf_ScalarReal(value);
}

SEXP model_row_reports(SEXP handle, SEXP problem) {
    const mercer_model *model = address(MODEL, handle);
    size_t rows;
    check(mercer_model_training_rows(model, &rows));
    SEXP reports = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"alpha", "slack", "status", ""}));
    SEXP alphas = SET_VECTOR_ELT(reports, 0, Rf_allocVector(REALSXP, (R_xlen_t)rows));
    SEXP slacks = SET_VECTOR_ELT(reports, 1, Rf_allocVector(REALSXP, (R_xlen_t)rows));
    SEXP statuses = SET_VECTOR_ELT(reports, 2, Rf_allocVector(INTSXP, (R_xlen_t)rows));
    check(mercer_model_row_reports(model, whole(problem), REAL(alphas), REAL(slacks), INTEGER(statuses),
                                   rows));
    UNPROTECT(1);
    return reports;
}

// Each column's centre and factor, side by side.
SEXP model_scaling(SEXP handle) {
    const mercer_model *model = address(MODEL, handle);
    size_t columns;
    check(mercer_model_columns(model, &columns));
    SEXP scaling = PROTECT(r_transposed(2, columns));
    check(mercer_model_scaling(model, REAL(scaling), REAL(scaling) + columns, columns));
    UNPROTECT(1);
    return scaling;
}

// One support vector's columns, from 0, and its values there, side by side.
SEXP model_support_vector(SEXP handle, SEXP position) {
    const mercer_model *model = address(MODEL, handle);
    size_t count;
    check(mercer_model_support_vector_sparse(model, whole(position), NULL, NULL, 0, &count));
    uint32_t *columns = (uint32_t *)R_alloc(count, sizeof(uint32_t));
    SEXP entries = PROTECT(r_transposed(2, count));
    check(mercer_model_support_vector_sparse(model, whole(position), columns, REAL(entries) + count,
                                             count, NULL));
    for (size_t i = 0; i < count; i++) REAL(entries)[i] = columns[i];
    UNPROTECT(1);
    return entries;
}
