// Kernels. A handle keeps alive the kernels and R functions that it is made of.

#include "glue.h"

SEXP kernel_parse(SEXP expression) {
    mercer_kernel *kernel;
    check(mercer_kernel_parse(text(expression), &kernel));
    return adopt(KERNEL, kernel, R_NilValue);
}

SEXP kernel_quadratic(SEXP b) {
    mercer_kernel *kernel;
    if (Rf_nrows(b) != Rf_ncols(b)) Rf_error("a quadratic kernel's matrix must be square");
    check(mercer_kernel_quadratic(doubles_or_null(b), (size_t)Rf_nrows(b), &kernel));
    return adopt(KERNEL, kernel, R_NilValue);
}

// Applies a `rule` to a kernel and its `operand`. A matrix comes transposed.
SEXP kernel_rule(SEXP rule, SEXP handle, SEXP operand) {
    const char *name = text(rule);
    mercer_kernel *kernel = address(KERNEL, handle), *made;
    SEXP borrowed = PROTECT(Rf_list2(handle, operand));
    if (is(name, "+")) {
        check(mercer_kernel_plus(kernel, address(KERNEL, operand), &made));
    } else if (is(name, "*")) {
        check(mercer_kernel_times(kernel, address(KERNEL, operand), &made));
    } else if (is(name, "columns")) {
        check(mercer_kernel_on_columns(kernel, from_one(operand), length_of(operand), &made));
    } else if (is(name, "matrix")) {
        check(mercer_kernel_on_matrix(kernel, doubles_or_null(operand), (size_t)Rf_ncols(operand),
                                      (size_t)Rf_nrows(operand), &made));
    } else {
        check(mercer_kernel_normalized(kernel, &made));
    }
    UNPROTECT(1);
    return adopt(KERNEL, made, borrowed);
}

// One call of an R function. Each side is `counts[side]` rows of `columns`, or as many objects.
typedef struct {
    SEXP function;
    const double *rows[2];
    const size_t *objects[2];
    size_t counts[2], columns;
    double *out;
    size_t size;
} request;

static SEXP argument(const request *asked, int side) {
    size_t count = asked->counts[side];
    if (asked->objects[side]) return r_sizes(asked->objects[side], count);
    SEXP rows = r_transposed(count, asked->columns);
    if (XLENGTH(rows)) memcpy(REAL(rows), asked->rows[side], length_of(rows) * sizeof(double));
    return rows;
}

static SEXP serve(void *arguments) {
    const request *asked = arguments;
    SEXP left = PROTECT(argument(asked, 0)), right = PROTECT(argument(asked, 1));
    SEXP values = Rf_eval(PROTECT(Rf_lang3(asked->function, left, right)), R_GlobalEnv);
    if (length_of(PROTECT(values)) != asked->size) Rf_error("a kernel gave a block of another size");
    if (asked->size) memcpy(asked->out, REAL_RO(values), asked->size * sizeof(double));
    UNPROTECT(4);
    return R_NilValue;
}

static int32_t over_rows(void *user, const double *left, size_t left_rows, const double *right,
                         size_t right_rows, size_t columns, double *out) {
    request asked = {user, {left, right}, {0}, {left_rows, right_rows}, columns, out,
                     left_rows * right_rows};
    return shield(serve, &asked);
}

static int32_t over_objects(void *user, const size_t *left, size_t left_count, const size_t *right,
                            size_t right_count, double *out) {
    request asked = {user, {0}, {left, right}, {left_count, right_count}, 0, out,
                     left_count * right_count};
    return shield(serve, &asked);
}

static int32_t features(void *user, const double *x, size_t columns, double *out, size_t width) {
    request asked = {user, {x}, {0}, {1}, columns, out, width};
    return shield(serve, &asked);
}

// `form` is "rows", "objects" or "outer".
SEXP kernel_callback(SEXP form, SEXP function) {
    const char *name = text(form);
    mercer_kernel *kernel;
    if (is(name, "rows")) {
        check(mercer_kernel_over_rows(over_rows, function, NULL, 0, &kernel));
    } else if (is(name, "objects")) {
        check(mercer_kernel_over_objects(over_objects, function, NULL, 0, &kernel));
    } else {
        check(mercer_kernel_outer(features, function, NULL, 0, &kernel));
    }
    return adopt(KERNEL, kernel, function);
}

SEXP kernel_on_features(SEXP kernel, SEXP width, SEXP function) {
    mercer_kernel *made;
    SEXP borrowed = PROTECT(Rf_list2(kernel, function));
    check(mercer_kernel_on_features(address(KERNEL, kernel), whole(width), features, function, NULL, 0,
                                    &made));
    UNPROTECT(1);
    return adopt(KERNEL, made, borrowed);
}

SEXP kernel_expression(SEXP kernel) { RETURN_TEXTS(mercer_kernel_expression, address(KERNEL, kernel)); }

SEXP kernel_is_universal(SEXP kernel) { RETURN_FLAG(mercer_kernel_is_universal, address(KERNEL, kernel)); }

SEXP kernel_takes_strings(SEXP kernel) { RETURN_FLAG(mercer_kernel_takes_strings, address(KERNEL, kernel)); }

// The kernel's values ("gram") or "distances", transposed.
SEXP kernel_table(SEXP name, SEXP kernel, SEXP left, SEXP right) {
    size_t rows, columns;
    check(mercer_data_rows(address(DATA, left), &rows));
    check(mercer_data_rows(address(DATA, right), &columns));
    SEXP table = PROTECT(r_transposed(rows, columns));
    check((is(text(name), "gram") ? mercer_kernel_gram : mercer_kernel_distances)(
        address(KERNEL, kernel), address(DATA, left), address(DATA, right), REAL(table), length_of(table)));
    UNPROTECT(1);
    return table;
}

SEXP kernel_check(SEXP kernel, SEXP data) {
    mercer_check *found;
    check(mercer_kernel_check(address(KERNEL, kernel), address(DATA, data), &found));
    return adopt(CHECK, found, R_NilValue);
}

SEXP check_part(SEXP found, SEXP field) {
    if (is(text(field), "verdict")) RETURN_TEXTS(mercer_check_verdict, address(CHECK, found));
    RETURN_NUMBER(mercer_check_report, address(CHECK, found), text(field));
}
