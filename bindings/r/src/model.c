// Fitting a model, using it, and reading its parts.

#include "glue.h"

// The model borrows the kernel's R functions from `params`, and does not keep them alive.
SEXP model_fit(SEXP params, SEXP data, SEXP labels, SEXP progress) {
    mercer_model *model;
    mercer_status status =
        mercer_fit_observed(address(PARAMS, params), address(DATA, data), doubles_or_null(labels),
                            length_of(labels), observe, progress, &model);
    return adopt_checked(status, MODEL, model, R_NilValue);
}

// The `width` columns from `first` on, of row-major `values` whose rows are `stride` apart.
static SEXP r_columns(const double *values, size_t rows, size_t stride, size_t first, size_t width) {
    enum { BLOCK = 64 };
    SEXP matrix = r_transposed(width, rows);
    double *to = REAL(matrix);
    for (size_t start = 0; start < rows; start += BLOCK) {
        for (size_t j = 0; j < width; j++) {
            for (size_t i = start; i < rows && i < start + BLOCK; i++) {
                to[j * rows + i] = values[i * stride + first + j];
            }
        }
    }
    return matrix;
}

// A matrix for each of the outputs that are named.
SEXP model_evaluate(SEXP handle, SEXP data, SEXP names, SEXP threads, SEXP progress) {
    const mercer_model *model = address(MODEL, handle);
    size_t rows, stride = 0, count = length_of(names), *widths = (size_t *)R_alloc(count, sizeof(size_t));
    mercer_output *outputs = (mercer_output *)R_alloc(count, sizeof(mercer_output));
    check(mercer_data_rows(address(DATA, data), &rows));
    for (size_t k = 0; k < count; k++) {
        outputs[k] = output_named(CHAR(STRING_ELT(names, (R_xlen_t)k)));
        check(mercer_model_width(model, outputs[k], &widths[k]));
        stride += widths[k];
    }
    double *values = (double *)R_alloc(rows * stride, sizeof(double));
    check(mercer_model_evaluate_several(model, address(DATA, data), outputs, count, whole(threads), observe,
                                        progress, values, rows * stride));
    SEXP matrices = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)count));
    for (size_t k = 0, first = 0; k < count; first += widths[k++]) {
        SET_VECTOR_ELT(matrices, (R_xlen_t)k, r_columns(values, rows, stride, first, widths[k]));
    }
    UNPROTECT(1);
    return matrices;
}

SEXP model_save(SEXP handle, SEXP path, SEXP format) {
    const mercer_model *model = address(MODEL, handle);
    const char *name = native_path(path);
    if (is(text(format), "libsvm")) check(mercer_model_save_libsvm(model, name));
    else if (is(text(format), "liblinear")) check(mercer_model_save_liblinear(model, name));
    else check(mercer_model_save(model, name));
    return R_NilValue;
}

SEXP model_load(SEXP path) {
    mercer_model *model;
    check(mercer_model_load(native_path(path), &model));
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

SEXP model_with_column_names(SEXP model, SEXP names) {
    mercer_model *made;
    check(mercer_model_with_column_names(address(MODEL, model), texts(names), length_of(names), &made));
    return adopt(MODEL, made, model);
}

SEXP model_with_string_column(SEXP model, SEXP name) {
    mercer_model *made;
    check(mercer_model_with_string_column(address(MODEL, model), text(name), &made));
    return adopt(MODEL, made, model);
}

SEXP model_with_option(SEXP model, SEXP name, SEXP value) {
    mercer_model *made;
    check(mercer_model_with_option(address(MODEL, model), text(name), text(value), &made));
    return adopt(MODEL, made, R_ExternalPtrProtected(model));
}

// `coding` has a column for each level.
SEXP model_with_levels(SEXP model, SEXP first, SEXP name, SEXP levels, SEXP coding) {
    mercer_model *made;
    if ((size_t)Rf_ncols(coding) != length_of(levels)) Rf_error("each level needs a coding");
    check(mercer_model_with_levels(address(MODEL, model), whole(first), (size_t)Rf_nrows(coding), text(name),
                                   texts(levels), length_of(levels), doubles_or_null(coding), &made));
    return adopt(MODEL, made, R_ExternalPtrProtected(model));
}

SEXP model_feature_levels(SEXP model, SEXP feature) {
    RETURN_TEXTS(mercer_model_feature_levels, address(MODEL, model), whole(feature));
}

// As after a fit, the model does not keep its kernel's R functions alive.
SEXP model_compress(SEXP model, SEXP data, SEXP support_vectors, SEXP threads, SEXP progress) {
    mercer_model *made;
    mercer_status status = mercer_model_compress(address(MODEL, model), address(DATA, data),
                                                 whole(support_vectors), whole(threads), observe, progress, &made);
    return adopt_checked(status, MODEL, made, R_NilValue);
}

SEXP model_without_support_vectors(SEXP model) {
    mercer_model *made;
    check(mercer_model_without_support_vectors(address(MODEL, model), &made));
    return adopt(MODEL, made, R_NilValue);
}

// What mercer_model_NAME gives.
SEXP model_part(SEXP handle, SEXP part) {
    const char *name = text(part);
    const mercer_model *model = address(MODEL, handle);
#define PART(which, RETURN) \
    if (is(name, #which)) RETURN(mercer_model_##which, model)
    PART(to_bytes, RETURN_BYTES);
    PART(machine, RETURN_TEXTS);
    PART(options, RETURN_TEXTS);
    PART(class_names, RETURN_TEXTS);
    PART(column_names, RETURN_TEXTS);
    PART(feature_names, RETURN_TEXTS);
    PART(target_names, RETURN_TEXTS);
    PART(string_column, RETURN_TEXTS);
    PART(support_strings, RETURN_TEXTS);
    PART(imputed_values, RETURN_DOUBLES);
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
    PART(needs_kernel, RETURN_FLAG);
    if (is(name, "kernel")) {
        mercer_kernel *kernel;
        check(mercer_model_kernel(model, &kernel));
        return adopt(KERNEL, kernel, handle);
    }
    if (!is(name, "shape")) Rf_error("a model has no part called %s", name);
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
    if (Rf_isNull(problem)) RETURN_NUMBER(mercer_model_report, model, text(field));
    RETURN_NUMBER(mercer_model_problem_report, model, whole(problem), text(field));
}

SEXP model_series(SEXP model, SEXP field) {
    RETURN_DOUBLES(mercer_model_report_series, address(MODEL, model), text(field));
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
