// Cross-validation and tuning. `folds` is their number, or else a number for each row.

#include "glue.h"

static size_t fold_count(SEXP folds) { return length_of(folds) == 1 ? whole(folds) : 0; }

static const int64_t *fold_numbers(SEXP folds, SEXP data) {
    if (length_of(folds) == 1) return NULL;
    size_t rows;
    check(mercer_data_rows(address(DATA, data), &rows));
    if (length_of(folds) != rows) Rf_error("each row needs a fold");
    return widened(folds);
}

SEXP metric_names(void) {
    size_t size;
    check(mercer_metric_names(NULL, 0, &size));
    char *list = R_alloc(size, 1);
    check(mercer_metric_names(list, size, NULL));
    return r_texts(list, size);
}

SEXP validation_run(SEXP params, SEXP data, SEXP labels, SEXP folds, SEXP repeats, SEXP progress) {
    mercer_validation *validation;
    mercer_status status = mercer_cross_validate_repeated(
        address(PARAMS, params), address(DATA, data), doubles_or_null(labels), length_of(labels),
        fold_count(folds), fold_numbers(folds, data), whole(repeats), observe, progress, &validation);
    return adopt_checked(status, VALIDATION, validation, R_NilValue);
}

SEXP model_validate(SEXP model, SEXP data, SEXP labels, SEXP threads, SEXP progress) {
    mercer_validation *validation;
    mercer_status status = mercer_model_validate(address(MODEL, model), address(DATA, data), doubles_or_null(labels),
                                                 length_of(labels), whole(threads), observe, progress, &validation);
    return adopt_checked(status, VALIDATION, validation, R_NilValue);
}

// A column for each feature: its position, its importance and the standard error. `draws` are the repeats,
// the seed and the threads.
SEXP model_importance(SEXP model, SEXP data, SEXP labels, SEXP metric, SEXP draws, SEXP progress) {
    size_t features;
    if (length_of(draws) != 3) Rf_error("expected three numbers");
    const double *how = REAL_RO(draws);
    check(mercer_model_features(address(MODEL, model), &features));
    SEXP found = PROTECT(r_transposed(features, 3));
    check(mercer_model_importance(address(MODEL, model), address(DATA, data), doubles_or_null(labels),
                                  length_of(labels), Rf_isNull(metric) ? NULL : text(metric), (size_t)how[0],
                                  (uint64_t)how[1], (size_t)how[2], observe, progress, REAL(found), 3 * features));
    UNPROTECT(1);
    return found;
}

static SEXP r_folds(const int64_t *folds, size_t count) {
    SEXP vector = Rf_allocVector(INTSXP, (R_xlen_t)count);
    for (size_t i = 0; i < count; i++) INTEGER(vector)[i] = folds[i] < 0 ? NA_INTEGER : (int)folds[i] + 1;
    return vector;
}

static SEXP r_position(int64_t position) { return r_folds(&position, 1); }

// What mercer_validation_NAME gives, for the metric, output or class `which`.
SEXP validation_part(SEXP handle, SEXP part, SEXP which) {
    const char *name = text(part);
    const mercer_validation *validation = address(VALIDATION, handle);
    if (is(name, "metrics")) RETURN_TEXTS(mercer_validation_metrics, validation);
    if (is(name, "warnings")) RETURN_TEXTS(mercer_validation_warnings, validation);
    if (is(name, "classes")) RETURN_DOUBLES(mercer_validation_classes, validation);
    if (is(name, "confusion")) RETURN_DOUBLES(mercer_validation_confusion, validation);
    if (is(name, "folds")) RETURN_ITEMS(r_folds, int64_t, mercer_validation_folds, validation);
    if (is(name, "fold_scores")) RETURN_DOUBLES(mercer_validation_fold_scores, validation, text(which));
    if (is(name, "predictions")) {
        RETURN_DOUBLES(mercer_validation_predictions, validation, output_named(text(which)));
    }
    if (is(name, "curve")) RETURN_DOUBLES(mercer_validation_curve, validation, whole(which));
    if (is(name, "positive_class")) RETURN_VALUE(r_position, int64_t, mercer_validation_positive_class, validation);
    if (is(name, "score")) RETURN_NUMBER(mercer_validation_score, validation, text(which));
    if (is(name, "converged")) RETURN_FLAG(mercer_validation_converged, validation);
    Rf_error("a validation has no part called %s", name);
}

SEXP search_new(SEXP params, SEXP metric) {
    mercer_search *search;
    check(mercer_search_new(address(PARAMS, params), &search));
    SEXP handle = PROTECT(adopt(SEARCH, search, params));
    if (!Rf_isNull(metric)) check(mercer_search_set_metric(search, text(metric)));
    UNPROTECT(1);
    return handle;
}

SEXP search_set(SEXP search, SEXP name, SEXP value) {
    check(mercer_search_set(address(SEARCH, search), text(name), whole(value)));
    return R_NilValue;
}

SEXP search_warnings(SEXP search, SEXP data, SEXP labels) {
    RETURN_TEXTS(mercer_search_warnings, address(SEARCH, search), address(DATA, data), doubles_or_null(labels),
                 length_of(labels));
}

// `value` is a string, a number or a kernel.
SEXP search_add(SEXP handle, SEXP name, SEXP value) {
    mercer_search *search = address(SEARCH, handle);
    if (TYPEOF(value) == EXTPTRSXP) {
        R_SetExternalPtrProtected(handle, Rf_cons(value, R_ExternalPtrProtected(handle)));
        check(mercer_search_add_kernel(search, address(KERNEL, value)));
    } else if (Rf_isString(value)) {
        check(mercer_search_add_str(search, text(name), text(value)));
    } else {
        check(mercer_search_add_f64(search, text(name), Rf_asReal(value)));
    }
    return R_NilValue;
}

SEXP search_run(SEXP search, SEXP data, SEXP labels, SEXP folds, SEXP progress) {
    mercer_tuning *tuning;
    mercer_status status =
        mercer_tune(address(SEARCH, search), address(DATA, data), doubles_or_null(labels), length_of(labels),
                    fold_count(folds), fold_numbers(folds, data), observe, progress, &tuning);
    return adopt_checked(status, TUNING, tuning, search);
}

// What mercer_tuning_NAME gives, for a `trial` and a `field` if it takes those.
SEXP tuning_part(SEXP handle, SEXP part, SEXP trial, SEXP field) {
    const char *name = text(part);
    const mercer_tuning *tuning = address(TUNING, handle);
    if (is(name, "report")) RETURN_NUMBER(mercer_tuning_report, tuning, text(field));
    if (is(name, "describe")) RETURN_TEXTS(mercer_tuning_describe, tuning, text(field));
    if (is(name, "outer_fold_scores")) RETURN_DOUBLES(mercer_tuning_outer_fold_scores, tuning);
    size_t at = whole(trial);
    if (is(name, "trial_report")) RETURN_NUMBER(mercer_tuning_trial_report, tuning, at, text(field));
    if (is(name, "trial_describe")) RETURN_TEXTS(mercer_tuning_trial_describe, tuning, at, text(field));
    if (is(name, "trial_fold_scores")) RETURN_DOUBLES(mercer_tuning_trial_fold_scores, tuning, at);
    if (!is(name, "trial_params")) Rf_error("a tuning has no part called %s", name);
    mercer_params *params;
    check(mercer_tuning_trial_params(tuning, at, &params));
    return adopt(PARAMS, params, handle);
}
