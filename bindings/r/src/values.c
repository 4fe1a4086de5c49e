// Between R's vectors and C's values.

#include "glue.h"

#include <limits.h>

static SEXP only_string(SEXP strings) {
    if (!Rf_isString(strings) || XLENGTH(strings) != 1) Rf_error("expected one string");
    return STRING_ELT(strings, 0);
}

const char *text(SEXP string) { return Rf_translateCharUTF8(only_string(string)); }

const char *native_path(SEXP string) { return Rf_translateChar(only_string(string)); }

bool is(const char *text, const char *other) { return strcmp(text, other) == 0; }

mercer_output output_named(const char *name) {
    if (is(name, "scores")) return MERCER_OUTPUT_SCORES;
    if (is(name, "pair-scores")) return MERCER_OUTPUT_PAIR_SCORES;
    if (is(name, "projections")) return MERCER_OUTPUT_PROJECTIONS;
    if (is(name, "densities")) return MERCER_OUTPUT_DENSITIES;
    if (is(name, "log-densities")) return MERCER_OUTPUT_LOG_DENSITIES;
    if (is(name, "intervals")) return MERCER_OUTPUT_INTERVALS;
    return is(name, "probabilities") ? MERCER_OUTPUT_PROBABILITIES : MERCER_OUTPUT_LABELS;
}

static size_t to_size(double number) {
    if (!(number >= 0 && number < 0x1p53)) Rf_error("expected a count, not %g", number);
    return (size_t)number;
}

size_t whole(SEXP number) { return to_size(Rf_asReal(number)); }

size_t length_of(SEXP vector) { return (size_t)Rf_xlength(vector); }

const double *doubles_or_null(SEXP vector) { return length_of(vector) ? REAL_RO(vector) : NULL; }

const int64_t *widened(SEXP integers) {
    int64_t *numbers = (int64_t *)R_alloc(length_of(integers), sizeof(int64_t));
    for (size_t i = 0; i < length_of(integers); i++) numbers[i] = INTEGER_RO(integers)[i];
    return numbers;
}

const size_t *from_one(SEXP positions) {
    size_t count = length_of(positions), *sizes = (size_t *)R_alloc(count, sizeof(size_t));
    for (size_t i = 0; i < count; i++) sizes[i] = to_size(INTEGER_RO(positions)[i] - 1.0);
    return sizes;
}

SEXP r_texts(const char *list, size_t size) {
    R_xlen_t count = 0;
    for (size_t at = 0; at < size; at++) count += list[at] == '\0';
    SEXP texts = PROTECT(Rf_allocVector(STRSXP, count));
    for (R_xlen_t i = 0; i < count; i++, list += strlen(list) + 1) {
        SET_STRING_ELT(texts, i, Rf_mkCharCE(list, CE_UTF8));
    }
    UNPROTECT(1);
    return texts;
}

SEXP r_doubles(const double *items, size_t count) {
    SEXP vector = Rf_allocVector(REALSXP, (R_xlen_t)count);
    if (count) memcpy(REAL(vector), items, count * sizeof(double));
    return vector;
}

SEXP r_sizes(const size_t *items, size_t count) {
    SEXP vector = Rf_allocVector(REALSXP, (R_xlen_t)count);
    for (size_t i = 0; i < count; i++) REAL(vector)[i] = (double)items[i];
    return vector;
}

SEXP r_bytes(const uint8_t *items, size_t count) {
    SEXP vector = Rf_allocVector(RAWSXP, (R_xlen_t)count);
    if (count) memcpy(RAW(vector), items, count);
    return vector;
}

SEXP r_transposed(size_t rows, size_t columns) {
    if (rows > INT_MAX || columns > INT_MAX) Rf_error("the result is too large for an R matrix");
    return Rf_allocMatrix(REALSXP, (int)columns, (int)rows);
}

const char *const *texts(SEXP strings) {
    size_t count = length_of(strings);
    const char **all = (const char **)R_alloc(count, sizeof(char *));
    for (size_t i = 0; i < count; i++) all[i] = Rf_translateCharUTF8(STRING_ELT(strings, (R_xlen_t)i));
    return all;
}
