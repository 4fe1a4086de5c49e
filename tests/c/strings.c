// Strings alone, beside numbers, and in a table.

#include "check.h"

static const char *const WORDS[] = {"banana", "", "bandana", "cabana", "Grüße", "Füße", "süße", "grüß"};
static const double LABELS[] = {0, 0, 0, 0, 1, 1, 1, 1}, SIZES[] = {6, 0, 7, 6, 5, 4, 4, 4};
enum { ROWS = COUNT(WORDS) };

static void strings_alone(void) {
    mercer_data *data;
    OK(mercer_data_from_strings(WORDS, ROWS, &data));
    mercer_model *model = fit(PARAMS("c-svc", "kernel", "spectrum(length=2)"), data, LABELS), *named;
    double scores[ROWS], alone;
    score(model, data, scores, ROWS);

    mercer_predictor *predictor;
    OK(mercer_predictor_new(model, &predictor));
    OK(mercer_predictor_string(predictor, "Füße", NULL, 0, MERCER_OUTPUT_SCORES, &alone, 1));
    CHECK(alone == scores[5] && alone > 0 && scores[0] < 0);

    char list[128], *string = list;
    size_t rows[ROWS], count, size;
    OK(mercer_model_support_indices(model, rows, ROWS, &count));
    OK(mercer_model_support_strings(model, list, sizeof list, &size));
    for (size_t at = 0; at < count; string += strlen(string) + 1) CHECK(!strcmp(string, WORDS[rows[at++]]));
    CHECK(string == list + size);

    OK(mercer_model_string_column(model, list, sizeof list, &size));
    CHECK(size == 0);
    OK(mercer_model_with_string_column(model, "word", &named));
    OK(mercer_model_string_column(named, list, sizeof list, NULL));
    CHECK(!strcmp(list, "word"));

    mercer_predictor_free(predictor);
    mercer_model_free(named);
    mercer_model_free(model);
    mercer_data_free(data);
    FAILS(mercer_data_from_strings((const char *[]){"a", NULL}, 2, &data), INVALID_ARGUMENT, "strings[1]");
    FAILS(mercer_data_from_strings((const char *[]){"\xff"}, 1, &data), INVALID_ARGUMENT, "UTF-8");
}

static void strings_beside_numbers(void) {
    mercer_data *viewed, *tabled;
    mercer_table *table;
    OK(mercer_data_view_dense_f64(SIZES, ROWS, 1, 1, 1, &viewed));
    FAILS(mercer_data_set_strings(viewed, WORDS, 3), INVALID_DATA, "8 rows but 3 strings");
    OK(mercer_data_set_strings(viewed, WORDS, ROWS));
    OK(mercer_table_new(&table));
    OK(mercer_table_add_strings(table, "word", WORDS, ROWS));
    OK(mercer_table_add_numbers(table, "size", SIZES, ROWS));
    FAILS(mercer_table_add_strings(table, "other", WORDS, ROWS), LIMIT, "one column of strings");
    OK(mercer_data_from_table(table, &tabled));

    mercer_model *model = fit(PARAMS("c-svc", "kernel", "normalized(subsequence) + rbf"), tabled, LABELS);
    double scores[2][ROWS], alone;
    score(model, viewed, scores[0], ROWS);
    score(model, tabled, scores[1], ROWS);
    mercer_predictor *predictor;
    OK(mercer_predictor_new(model, &predictor));
    OK(mercer_predictor_string(predictor, WORDS[2], SIZES + 2, 1, MERCER_OUTPUT_SCORES, &alone, 1));
    CHECK(near(scores[0], scores[1], ROWS, 0) && alone == scores[0][2]);
    FAILS(mercer_predictor_dense_f64(predictor, SIZES, 1, MERCER_OUTPUT_SCORES, &alone, 1), INVALID_DATA, "strings");

    mercer_kernel *kernel;
    bool takes_strings;
    OK(mercer_model_kernel(model, &kernel));
    OK(mercer_kernel_takes_strings(kernel, &takes_strings));
    CHECK(takes_strings);

    mercer_kernel_free(kernel);
    mercer_predictor_free(predictor);
    mercer_model_free(model);
    mercer_table_free(table);
    mercer_data_free(tabled);
    mercer_data_free(viewed);
}

int main(void) {
    strings_alone();
    strings_beside_numbers();
}
