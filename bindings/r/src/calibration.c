// Probabilities from anyone's scores. Matrices come transposed: a column for each example.

#include "glue.h"

static size_t examples(SEXP matrix, SEXP classes, SEXP weights) {
    size_t count = (size_t)Rf_ncols(matrix);
    if (length_of(classes) != count || (!Rf_isNull(weights) && length_of(weights) != count)) {
        Rf_error("there are %zu rows, and each needs a class and, if any has one, a weight", count);
    }
    return count;
}

SEXP calibrator_fit(SEXP method, SEXP scores, SEXP classes, SEXP weights) {
    mercer_calibrator *calibrator;
    check(mercer_calibrator_fit(text(method), doubles_or_null(scores), examples(scores, classes, weights),
                                (size_t)Rf_nrows(scores), from_one(classes), doubles_or_null(weights),
                                &calibrator));
    return adopt(CALIBRATOR, calibrator, R_NilValue);
}

SEXP calibrator_from_bytes(SEXP bytes) {
    mercer_calibrator *calibrator;
    check(mercer_calibrator_from_bytes(RAW_RO(bytes), length_of(bytes), &calibrator));
    return adopt(CALIBRATOR, calibrator, R_NilValue);
}

SEXP calibrator_to_bytes(SEXP calibrator) {
    RETURN_BYTES(mercer_calibrator_to_bytes, address(CALIBRATOR, calibrator));
}

SEXP calibrator_warnings(SEXP calibrator) {
    RETURN_TEXTS(mercer_calibrator_warnings, address(CALIBRATOR, calibrator));
}

SEXP calibrator_probabilities(SEXP handle, SEXP scores) {
    const mercer_calibrator *calibrator = address(CALIBRATOR, handle);
    size_t rows = (size_t)Rf_ncols(scores), classes;
    check(mercer_calibrator_classes(calibrator, &classes));
    SEXP probabilities = PROTECT(r_transposed(rows, classes));
    check(mercer_calibrator_probabilities(calibrator, doubles_or_null(scores), rows,
                                          (size_t)Rf_nrows(scores), REAL(probabilities),
                                          length_of(probabilities)));
    UNPROTECT(1);
    return probabilities;
}

SEXP probability_metric(SEXP metric, SEXP probabilities, SEXP classes, SEXP weights) {
    RETURN_NUMBER(mercer_probability_metric, text(metric), doubles_or_null(probabilities),
                  examples(probabilities, classes, weights), (size_t)Rf_nrows(probabilities),
                  from_one(classes), doubles_or_null(weights));
}
