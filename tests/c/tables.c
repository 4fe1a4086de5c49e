// A table with words and missing cells, from the fit to its metrics and its importances.

#include "check.h"

enum { ROWS = 90 };

static mercer_data *table_of(const double *ages, const char *const *jobs, size_t rows, bool jobs_first) {
    mercer_table *table;
    mercer_data *data;
    OK(mercer_table_new(&table));
    if (jobs_first) OK(mercer_table_add_categories(table, "job", jobs, rows));
    OK(mercer_table_add_numbers(table, "age", ages, rows));
    if (!jobs_first) OK(mercer_table_add_categories(table, "job", jobs, rows));
    FAILS(mercer_table_add_numbers(table, "age", ages, rows), INVALID_DATA, "two columns");
    FAILS(mercer_table_add_numbers(table, "short", ages, rows - 1), INVALID_DATA, "cells");
    OK(mercer_data_from_table(table, &data));
    mercer_table_free(table);
    return data;
}

int main(void) {
    double ages[ROWS], y[ROWS], all[ROWS], some[2], imputed[4], figure, ranked[6];
    const char *jobs[ROWS], *levels[] = {"clerk", "farmer", NULL};
    for (int row = 0; row < ROWS; row++) {
        ages[row] = row % 10 == 4 ? NAN : row % 7;
        jobs[row] = levels[row % 3];
        y[row] = row % 3 == 1;
    }
    mercer_data *data = table_of(ages, jobs, ROWS, false), *few = table_of(ages + 4, jobs + 4, 2, true), *expanded;
    mercer_model *model = fit(PARAMS("c-svc", "impute", "median", "scale", "range"), data, y), *strict;
    score(model, data, all, ROWS);
    score(model, few, some, 2);
    CHECK(near(some, all + 4, 2, 1e-12));

    char text[64];
    size_t size;
    OK(mercer_model_feature_levels(model, 1, text, sizeof text, &size));
    CHECK(size == sizeof "\0clerk\0farmer" && !memcmp(text, "\0clerk\0farmer", size));
    OK(mercer_model_imputed_values(model, imputed, 4, NULL));
    const double row[] = {NAN, 0, 0, 1};
    FAILS(mercer_data_view_dense_f64(row, 1, 4, 4, 1, &expanded), INVALID_DATA, "NaN");
    OK(mercer_data_view_dense_f64_with_missing(row, 1, 4, 4, 1, &expanded));
    score(model, expanded, some, 1);
    CHECK(imputed[0] == 3 && near(some, all + 4, 1, 1e-12));

    mercer_validation *validation;
    OK(mercer_model_with_option(model, "score-threshold", "9", &strict));
    OK(mercer_model_validate(strict, data, y, ROWS, 1, NULL, NULL, &validation));
    OK(mercer_validation_score(validation, "balanced-accuracy", &figure));
    CHECK(figure == 0.5);
    OK(mercer_validation_score(validation, "auc", &figure));
    CHECK(figure == 1);
    OK(mercer_model_importance(model, data, y, ROWS, NULL, 3, 0, 1, NULL, NULL, ranked, 6));
    CHECK(ranked[0] == 1 && ranked[1] > 4 * ranked[2] && ranked[3] == 0 && ranked[4] == 0);

    mercer_validation_free(validation);
    mercer_model_free(strict);
    mercer_model_free(model);
    mercer_data_free(expanded);
    mercer_data_free(few);
    mercer_data_free(data);
}
