// Scores from elsewhere become probabilities, whose quality can be measured.

#include "check.h"

int main(void) {
    // Isotonic regression gives a score the weighted share of its rows that are of the second class.
    const double scores[] = {-1, -1, 1, 1}, weights[] = {300, 100, 100, 400};
    const size_t classes[] = {0, 1, 0, 1};
    mercer_calibrator *fitted, *loaded;
    FAILS(mercer_calibrator_fit("plat", scores, 4, 1, classes, NULL, &fitted), INVALID_OPTION,
          "`platt`");
    OK(mercer_calibrator_fit("isotonic", scores, 4, 1, classes, weights, &fitted));

    uint8_t bytes[1024];
    size_t size;
    OK(mercer_calibrator_to_bytes(fitted, bytes, sizeof bytes, &size));
    mercer_calibrator_free(fitted);
    FAILS(mercer_calibrator_from_bytes(bytes, size - 1, &loaded), INVALID_MODEL, "cut short");
    OK(mercer_calibrator_from_bytes(bytes, size, &loaded));
    OK(mercer_calibrator_classes(loaded, &size));
    CHECK(size == 2);
    OK(mercer_calibrator_warnings(loaded, NULL, 0, &size));
    CHECK(size == 0);
    double probabilities[4];
    OK(mercer_calibrator_probabilities(loaded, scores + 1, 2, 1, probabilities, 4));
    CHECK(near(probabilities, (double[]){0.75, 0.25, 0.2, 0.8}, 4, 0.01));
    mercer_calibrator_free(loaded);

    const double given[] = {0.75, 0.25, 0.6, 0.4};
    double found[3];
    OK(mercer_probability_metric("log-loss", given, 2, 2, classes, NULL, &found[0]));
    OK(mercer_probability_metric("brier-score", given, 2, 2, classes, weights, &found[1]));
    OK(mercer_probability_metric("expected-calibration-error", given, 2, 2, classes, NULL,
                                 &found[2]));
    const double expected[] = {-log(0.75 * 0.4) / 2, 0.75 * 0.0625 + 0.25 * 0.36, (0.25 + 0.6) / 2};
    CHECK(near(found, expected, 3, 1e-12));
    FAILS(mercer_probability_metric("brier", given, 2, 2, classes, NULL, found), INVALID_ARGUMENT,
          "`brier-score`");
}
