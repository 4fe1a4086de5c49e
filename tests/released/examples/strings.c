// Tells Italian words from German ones, with a kernel over the words themselves.

#include <mercer.h>
#include <stdio.h>
#include <string.h>

#define TRY(call) do { if ((status = (call)) != MERCER_OK) goto done; } while (0)

enum { KNOWN = 16, NEW = 4 };

// Mercer sees only positions in this array: the words to learn from, and then the new ones.
static const char *words[KNOWN + NEW] = {
    "stazione", "bellissimo", "fratello", "ragazzo", "canzone", "castello", "formaggio", "nazione",
    "zeitung", "mannschaft", "schwester", "rechnung", "freiheit", "schlecht", "wohnung", "gesicht",
    "colazione", "wirtschaft", "cappello", "richtung",
};
static const char *const languages[] = {"Italian", "German"};

// The spectrum kernel: how many pairs of neighbouring letters two words share.
static int32_t shared_pairs(void *user, size_t i, size_t j, double *out) {
    const char **texts = user;
    *out = 0;
    for (const char *a = texts[i]; a[0] && a[1]; a++) {
        for (const char *b = texts[j]; b[0] && b[1]; b++) *out += memcmp(a, b, 2) == 0;
    }
    return 0;
}

int main(void) {
    double labels[KNOWN], predicted[NEW];
    for (int word = 0; word < KNOWN; word++) labels[word] = word >= KNOWN / 2;

    mercer_status status;
    mercer_kernel *spectrum = NULL, *kernel = NULL;
    mercer_data *known = NULL, *unknown = NULL;
    mercer_params *params = NULL;
    mercer_model *model = NULL;

    // The callback only reads, so threads may share it. Normalising keeps long words from dominating.
    TRY(mercer_kernel_over_object_pairs(shared_pairs, words, NULL, MERCER_THREAD_SAFE, &spectrum));
    TRY(mercer_kernel_normalized(spectrum, &kernel));
    TRY(mercer_params_new("c-svc", &params));
    TRY(mercer_params_set_kernel(params, kernel));
    TRY(mercer_data_object_range(0, KNOWN, &known));
    TRY(mercer_fit(params, known, labels, KNOWN, &model));

    TRY(mercer_data_object_range(KNOWN, NEW, &unknown));
    TRY(mercer_model_predict(model, unknown, predicted, NEW));
    for (int word = 0; word < NEW; word++) {
        printf("%s: %s\n", words[KNOWN + word], languages[(int)predicted[word]]);
    }

done:
    if (status != MERCER_OK) fprintf(stderr, "%s\n", mercer_last_error());
    mercer_model_free(model);
    mercer_params_free(params);
    mercer_data_free(unknown);
    mercer_data_free(known);
    mercer_kernel_free(kernel);
    mercer_kernel_free(spectrum);
    return status != MERCER_OK;
}
