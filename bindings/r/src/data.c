// Views of R's matrices, and copies of its tables and strings.

#include "glue.h"

SEXP data_dense(SEXP x, SEXP may_lack) {
    mercer_data *data;
    int rows = Rf_nrows(x), columns = Rf_ncols(x);
    check((Rf_asLogical(may_lack) ? mercer_data_view_dense_f64_with_missing : mercer_data_view_dense_f64)(
        doubles_or_null(x), (size_t)rows, (size_t)columns, 1, rows, &data));
    return adopt(DATA, data, x);
}

// From the slots of a dgCMatrix.
SEXP data_sparse(SEXP offsets, SEXP indices, SEXP values, SEXP rows) {
    mercer_data *data;
    if (length_of(offsets) == 0 || length_of(indices) != length_of(values)) {
        Rf_error("the sparse matrix is malformed");
    }
    SEXP borrowed = PROTECT(Rf_list3(offsets, indices, values));
    const int *rows_of = length_of(indices) ? INTEGER_RO(indices) : NULL;
    check(mercer_data_view_csc_i32(INTEGER_RO(offsets), rows_of, doubles_or_null(values), whole(rows),
                                   length_of(offsets) - 1, length_of(values), 0, &data));
    UNPROTECT(1);
    return adopt(DATA, data, borrowed);
}

SEXP data_objects(SEXP first, SEXP count) {
    mercer_data *data;
    check(mercer_data_object_range(whole(first), whole(count), &data));
    return adopt(DATA, data, R_NilValue);
}

// Gives a string to each row of `numbers`, or if that is NULL makes rows of the strings alone.
SEXP data_strings(SEXP numbers, SEXP strings) {
    if (!Rf_isNull(numbers)) {
        check(mercer_data_set_strings(address(DATA, numbers), texts(strings), length_of(strings)));
        return numbers;
    }
    mercer_data *data;
    check(mercer_data_from_strings(texts(strings), length_of(strings), &data));
    return adopt(DATA, data, R_NilValue);
}

// From a list of columns, each of words or of doubles, and the `strings` of a further column or NULL.
SEXP data_table(SEXP columns, SEXP names, SEXP strings, SEXP string_column) {
    mercer_table *table;
    check(mercer_table_new(&table));
    SEXP handle = PROTECT(adopt(TABLE, table, R_NilValue));
    const char *const *titles = texts(names);
    for (size_t j = 0; j < length_of(names); j++) {
        SEXP column = VECTOR_ELT(columns, (R_xlen_t)j);
        size_t rows = length_of(column);
        if (!Rf_isString(column)) {
            check(mercer_table_add_numbers(table, titles[j], doubles_or_null(column), rows));
            continue;
        }
        const char **words = (const char **)R_alloc(rows, sizeof(char *));
        for (size_t i = 0; i < rows; i++) {
            SEXP word = STRING_ELT(column, (R_xlen_t)i);
            words[i] = word == NA_STRING ? NULL : Rf_translateCharUTF8(word);
        }
        check(mercer_table_add_categories(table, titles[j], words, rows));
    }
    if (!Rf_isNull(strings)) {
        check(mercer_table_add_strings(table, text(string_column), texts(strings), length_of(strings)));
    }
    mercer_data *data;
    check(mercer_data_from_table(table, &data));
    handle_free(handle);
    UNPROTECT(1);
    return adopt(DATA, data, R_NilValue);
}

// Any of the four may be NULL.
SEXP data_annotate(SEXP handle, SEXP weights, SEXP groups, SEXP class_names, SEXP target_names) {
    mercer_data *data = address(DATA, handle);
    if (!Rf_isNull(weights)) {
        check(mercer_data_set_weights(data, doubles_or_null(weights), length_of(weights)));
    }
    if (!Rf_isNull(groups)) check(mercer_data_set_groups(data, widened(groups), length_of(groups)));
    if (!Rf_isNull(class_names)) {
        check(mercer_data_set_class_names(data, texts(class_names), length_of(class_names)));
    }
    if (!Rf_isNull(target_names)) {
        check(mercer_data_set_target_names(data, texts(target_names), length_of(target_names)));
    }
    return R_NilValue;
}
