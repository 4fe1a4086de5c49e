// What the files of the glue share. The R code checks arguments' types; the library checks the rest.
//
// An R error may end any entry point early. So each of the library's objects is owned by an external
// pointer from the moment it is made, and scratch memory comes from R_alloc.

#ifndef GLUE_H
#define GLUE_H

#define R_NO_REMAP
#define STRICT_R_HEADERS
#include <R.h>
#include <Rinternals.h>
#include <mercer.h>
#include <string.h>

// errors.c

// Goes on with a jump that `shield` held back, or else raises the library's error, if there is one.
void check(mercer_status status);

// Runs R code for a callback. An error or interrupt in it is held back until `check`.
int32_t shield(SEXP (*work)(void *), void *arguments);

// A mercer_progress_fn that looks for Ctrl-C, and reports to the R function or R NULL in `user`. The
// function returns TRUE to cancel.
int32_t observe(void *user, double fraction, double violation, uint64_t steps, double seconds);

void init_errors(void);

// handles.c

typedef enum { DATA, TABLE, KERNEL, CHECK, PARAMS, MODEL, CALIBRATOR, VALIDATION, SEARCH, TUNING, BOUNDS, KINDS } kind;

// An external pointer that frees `pointer`, and keeps alive the R objects that it borrows.
SEXP adopt(kind of, void *pointer, SEXP borrowed);

// Adopts before it checks, as a call can succeed though a jump out of its callback is being held.
SEXP adopt_checked(mercer_status status, kind of, void *pointer, SEXP borrowed);

void *address(kind of, SEXP handle);

// values.c

const char *text(SEXP string);
// A file's name is in the locale's encoding, where other text is in UTF-8.
const char *native_path(SEXP string);
const char *const *texts(SEXP strings);
bool is(const char *text, const char *other);
mercer_output output_named(const char *name);
size_t whole(SEXP number);
size_t length_of(SEXP vector);
const double *doubles_or_null(SEXP vector);
const int64_t *widened(SEXP integers);
// R's positions, counting from 1, as the library's.
const size_t *from_one(SEXP positions);

SEXP r_texts(const char *list, size_t size);
SEXP r_doubles(const double *items, size_t count);
SEXP r_sizes(const size_t *items, size_t count);
SEXP r_bytes(const uint8_t *items, size_t count);
// Room for the library's matrix of `rows` by `columns`, which in R's order is its transpose.
SEXP r_transposed(size_t rows, size_t columns);

// Returns `convert` of the items that `function` gives, having asked it how many there are.
#define RETURN_ITEMS(convert, type, function, ...)            \
    do {                                                      \
        size_t size_;                                         \
        check(function(__VA_ARGS__, NULL, 0, &size_));        \
        type *items_ = (type *)R_alloc(size_, sizeof(type));  \
        check(function(__VA_ARGS__, items_, size_, &size_));  \
        return convert(items_, size_);                        \
    } while (0)

#define RETURN_TEXTS(...) RETURN_ITEMS(r_texts, char, __VA_ARGS__)
#define RETURN_DOUBLES(...) RETURN_ITEMS(r_doubles, double, __VA_ARGS__)
#define RETURN_SIZES(...) RETURN_ITEMS(r_sizes, size_t, __VA_ARGS__)
#define RETURN_BYTES(...) RETURN_ITEMS(r_bytes, uint8_t, __VA_ARGS__)

// Returns `convert` of the one value that `function` gives.
#define RETURN_VALUE(convert, type, function, ...) \
    do {                                           \
        type value_;                               \
        check(function(__VA_ARGS__, &value_));     \
        return convert(value_);                    \
    } while (0)

#define RETURN_NUMBER(...) RETURN_VALUE(Rf_ScalarReal, double, __VA_ARGS__)
#define RETURN_SIZE(...) RETURN_VALUE(Rf_ScalarReal, size_t, __VA_ARGS__)
#define RETURN_FLAG(...) RETURN_VALUE(Rf_ScalarLogical, bool, __VA_ARGS__)

// The entry points, with how many arguments each takes.
#define ENTRY_POINTS(X)                                                                     \
    X(handle_free, 1) X(handle_is_live, 1) X(handle_move, 2)                                \
    X(library_version, 0) X(machine_names, 0) X(machine_task, 1) X(option_names, 1)         \
    X(option_describe, 2) X(params_new, 1) X(params_set, 3) X(params_option, 2)             \
    X(params_set_start, 2)                                                                  \
    X(data_dense, 2) X(data_sparse, 4) X(data_objects, 2) X(data_table, 4)                  \
    X(data_strings, 2) X(data_annotate, 5) X(kernel_takes_strings, 1)                       \
    X(kernel_parse, 1) X(kernel_quadratic, 1) X(kernel_rule, 3) X(kernel_callback, 2)       \
    X(kernel_on_features, 3) X(kernel_expression, 1) X(kernel_is_universal, 1)              \
    X(kernel_table, 4) X(kernel_check, 2) X(check_part, 2)                                  \
    X(model_fit, 4) X(model_evaluate, 5) X(model_save, 3) X(model_load, 1)                  \
    X(model_from_bytes, 1) X(model_with_kernel, 2) X(model_part, 2) X(model_option, 2)      \
    X(model_with_column_names, 2) X(model_compress, 5) X(model_without_support_vectors, 1)  \
    X(model_report, 3) X(model_row_reports, 2) X(model_scaling, 1) X(model_series, 2)       \
    X(model_support_vector, 2) X(model_with_option, 3) X(model_with_levels, 5)              \
    X(model_feature_levels, 2) X(model_validate, 5) X(model_importance, 6)                  \
    X(model_with_string_column, 2)                                                          \
    X(calibrator_fit, 4) X(calibrator_from_bytes, 1) X(calibrator_to_bytes, 1)              \
    X(calibrator_warnings, 1) X(calibrator_probabilities, 2) X(probability_metric, 4)       \
    X(metric_names, 0) X(validation_run, 6) X(validation_part, 3)                           \
    X(search_new, 2) X(search_add, 3) X(search_run, 5) X(tuning_part, 4)                    \
    X(search_set, 3) X(search_warnings, 3)                                                  \
    X(bounds_plain, 2) X(bounds_of_model, 4) X(bounds_minimize, 7) X(bounds_part, 4)        \
    X(model_fit_scheduled, 5) X(kernel_vc_dimension, 2) X(kernel_radius, 2)                 \
    X(kernel_covering, 3) X(claimed_confidence, 2)

#define ARGUMENTS_0 void
#define ARGUMENTS_1 SEXP
#define ARGUMENTS_2 SEXP, SEXP
#define ARGUMENTS_3 SEXP, SEXP, SEXP
#define ARGUMENTS_4 SEXP, SEXP, SEXP, SEXP
#define ARGUMENTS_5 SEXP, SEXP, SEXP, SEXP, SEXP
#define ARGUMENTS_6 SEXP, SEXP, SEXP, SEXP, SEXP, SEXP
#define ARGUMENTS_7 SEXP, SEXP, SEXP, SEXP, SEXP, SEXP, SEXP
#define DECLARE(name, count) SEXP name(ARGUMENTS_##count);
ENTRY_POINTS(DECLARE)

#endif
