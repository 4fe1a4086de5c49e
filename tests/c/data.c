// Every form of the same rows gives the same model, and malformed forms are refused.

#include "check.h"

enum { N = 30, D = 4 };

static problem p;
static double expected[N];

// Frees `data`.
static void fits_as_expected(mercer_data *data) {
    double scores[N];
    mercer_model *model = fit(PARAMS("c-svc", "tolerance", "1e-9"), data, p.y);
    score(model, data, scores, N);
    CHECK(near(scores, expected, N, 1e-6));
    score(model, p.data, scores, N);
    CHECK(near(scores, expected, N, 1e-6));
    mercer_model_free(model);
    mercer_data_free(data);
}

static void dense_layouts(void) {
    const ptrdiff_t strides[][2] = {{1, N}, {2 * D + 1, 2}, {-D, 1}, {1, -N}, {-D, -1}};
    for (size_t layout = 0; layout < COUNT(strides); layout++) {
        ptrdiff_t down = strides[layout][0], across = strides[layout][1];
        ptrdiff_t first = (down < 0 ? -down * (N - 1) : 0) + (across < 0 ? -across * (D - 1) : 0);
        // Exactly as large as the layout, and unset in its gaps, so that valgrind sees a stray read.
        size_t span = llabs(down) * (N - 1) + llabs(across) * (D - 1) + 1;
        double *f64 = malloc(span * sizeof *f64);
        float *f32 = malloc(span * sizeof *f32);
        for (int i = 0; i < N; i++) {
            for (int j = 0; j < D; j++) {
                ptrdiff_t at = first + i * down + j * across;
                f64[at] = f32[at] = (float)p.x[i * D + j];
            }
        }
        mercer_data *data;
        OK(mercer_data_view_dense_f64(f64 + first, N, D, down, across, &data));
        fits_as_expected(data);
        OK(mercer_data_view_dense_f32(f32 + first, N, D, down, across, &data));
        fits_as_expected(data);
        free(f64);
        free(f32);
    }
}

static void sparse_layout(bool by_row, int32_t base) {
    int32_t offsets32[N + 1] = {base}, indices32[N * D];
    int64_t offsets64[N + 1] = {base}, indices64[N * D];
    double values[N * D];
    float singles[N * D];
    int entries = 0;
    for (int major = 0; major < (by_row ? N : D); major++) {
        for (int minor = (by_row ? D : N) - 1; minor >= 0; minor--) {
            values[entries] = by_row ? p.x[major * D + minor] : p.x[minor * D + major];
            singles[entries] = (float)values[entries];
            indices64[entries] = indices32[entries] = minor + base;
            entries += values[entries] != 0;
        }
        offsets64[major + 1] = offsets32[major + 1] = entries + base;
    }
    CHECK(entries < N * D);
    mercer_data *data;
    OK((by_row ? mercer_data_view_csr_i32 : mercer_data_view_csc_i32)(offsets32, indices32, values,
                                                                      N, D, entries, base, &data));
    fits_as_expected(data);
    OK((by_row ? mercer_data_view_csr_i64 : mercer_data_view_csc_i64)(offsets64, indices64, values,
                                                                      N, D, entries, base, &data));
    fits_as_expected(data);
    OK((by_row ? mercer_data_view_csr_i32_f32 : mercer_data_view_csc_i32_f32)(
        offsets32, indices32, singles, N, D, entries, base, &data));
    fits_as_expected(data);
    OK((by_row ? mercer_data_view_csr_i64_f32 : mercer_data_view_csc_i64_f32)(
        offsets64, indices64, singles, N, D, entries, base, &data));
    fits_as_expected(data);
}

// Frees `data`.
static double variance(mercer_data *data) {
    double found;
    OK(mercer_data_variance(data, &found));
    mercer_data_free(data);
    return found;
}

static void variances(void) {
    mercer_data *data;
    const double offset[] = {1e9, 1e9 + 2, 1e9 + 4, 1e9 + 6}, constant[] = {0.1, 0.1, 0.1};
    OK(mercer_data_view_dense_f64(offset, 2, 2, 2, 1, &data));
    CHECK(variance(data) == 5);
    OK(mercer_data_view_dense_f64(constant, 1, 3, 3, 1, &data));
    CHECK(variance(data) == 0);
    OK(mercer_data_view_dense_f64(NULL, 0, D, D, 1, &data));
    CHECK(variance(data) == 0);
    // One entry in a million is 1000, so the mean square is 1 and the mean a thousandth.
    OK(mercer_data_view_csr_i32((int32_t[]){0, 1, 1}, (int32_t[]){7}, (double[]){1000}, 2, 500000, 1,
                                0, &data));
    CHECK(fabs(variance(data) - (1 - 1e-6)) < 1e-12);
}

static void malformed_dense(void) {
    mercer_data *data = p.data;
    FAILS(mercer_data_view_dense_f64(NULL, N, D, D, 1, &data), INVALID_ARGUMENT, "`x` is NULL");
    CHECK(data == NULL);
    FAILS(mercer_data_view_dense_f64(p.x, N, D, D, 1, NULL), INVALID_ARGUMENT, "`out` is NULL");
    const double *odd = (const void *)((const char *)p.x + 1);
    FAILS(mercer_data_view_dense_f64(odd, 1, 1, 1, 1, &data), INVALID_ARGUMENT, "aligned");
    const ptrdiff_t impossible[] = {0, PTRDIFF_MAX, PTRDIFF_MIN, PTRDIFF_MAX / 16,
                                    -(PTRDIFF_MAX / 1024)};
    for (size_t i = 0; i < COUNT(impossible); i++) {
        FAILS(mercer_data_view_dense_f64(p.x, N, D, impossible[i], 1, &data), INVALID_ARGUMENT,
              "strides");
    }
    const double holed[] = {1, 2, NAN, 4};
    FAILS(mercer_data_view_dense_f64(holed, 2, 2, 2, 1, &data), INVALID_DATA, "row 1, column 0");
    FAILS(mercer_data_object_range(SIZE_MAX, 2, &data), INVALID_ARGUMENT, "overflow");

    size_t columns;
    OK(mercer_data_view_dense_f64(NULL, 0, D, D, 1, &data));
    OK(mercer_data_columns(data, &columns));
    CHECK(columns == D);
    mercer_data_free(data);
}

static void malformed_sparse(void) {
    mercer_data *data;
    const int32_t offsets[] = {0, 2}, repeated[] = {1, 1}, from_one[] = {1, 3}, indices[] = {0, 1};
    FAILS(mercer_data_view_csr_i32(offsets, repeated, p.x, 1, 2, 2, 0, &data), INVALID_DATA,
          "repeats");
    FAILS(mercer_data_view_csr_i32(offsets, indices, p.x, 1, 1, 2, 0, &data), INVALID_DATA,
          "index 1");
    FAILS(mercer_data_view_csr_i32(offsets, indices, p.x, 1, 2, 1, 0, &data), INVALID_DATA,
          "offset");
    FAILS(mercer_data_view_csr_i32(from_one, indices, p.x, 1, 2, 2, 1, &data), INVALID_DATA,
          "index -1");
    FAILS(mercer_data_view_csr_i32(offsets, indices, p.x, 1, 2, 2, 2, &data), INVALID_ARGUMENT,
          "`base`");
    FAILS(mercer_data_view_csc_i32(offsets, indices, p.x, 2, 1, SIZE_MAX, 0, &data),
          INVALID_ARGUMENT, "memory");
}

static void weights_groups_and_names(void) {
    const double x[] = {-9, -2, -1, 1, 2}, y[] = {0, 0, 0, 1, 1}, weights[] = {0, 1, 1, 1, 1};
    const int64_t groups[] = {7, 8, 9, 8, 9};
    const char *names[] = {"low", "hög"};
    mercer_data *data;
    OK(mercer_data_view_dense_f64(x, 5, 1, 1, 1, &data));
    FAILS(mercer_data_set_weights(data, weights, 4), INVALID_DATA, "5 rows but 4 weights");
    FAILS(mercer_data_set_weights(data, x, 5), INVALID_DATA, "row 0");
    FAILS(mercer_data_set_groups(data, groups, 4), INVALID_DATA, "5 rows but 4 groups");
    FAILS(mercer_data_set_class_names(data, (const char *[]){"a", NULL}, 2), INVALID_ARGUMENT,
          "names[1]");
    OK(mercer_data_set_weights(data, weights, 5));
    OK(mercer_data_set_groups(data, groups, 5));
    OK(mercer_data_set_class_names(data, names, 2));

    mercer_model *model = fit(
        PARAMS("c-svc", "kernel", "linear", "tolerance", "1e-9", "calibration", "platt"), data, y);
    double scores[5];
    score(model, data, scores, 5);
    CHECK(near(scores, x, 5, 1e-6));
    char kept[16];
    size_t size;
    OK(mercer_model_class_names(model, kept, sizeof kept, &size));
    CHECK(size == sizeof "low\0hög" && memcmp(kept, "low\0hög", size) == 0);

    mercer_model *named;
    OK(mercer_model_column_names(model, kept, sizeof kept, &size));
    CHECK(size == 0);
    FAILS(mercer_model_with_column_names(model, names, 2, &named), INVALID_DATA, "2 names");
    OK(mercer_model_with_column_names(model, names, 1, &named));
    OK(mercer_model_column_names(named, kept, sizeof kept, &size));
    CHECK(size == sizeof "low" && memcmp(kept, "low", size) == 0);
    mercer_model_free(named);
    mercer_model_free(model);
    mercer_data_free(data);
}

int main(void) {
    p = make_problem(N, D, 2);
    mercer_model *model = fit(PARAMS("c-svc", "tolerance", "1e-9"), p.data, p.y);
    score(model, p.data, expected, N);
    mercer_model_free(model);

    dense_layouts();
    for (int form = 0; form < 4; form++) sparse_layout(form / 2, form % 2);
    variances();
    malformed_dense();
    malformed_sparse();
    weights_groups_and_names();
    free_problem(p);
}
