#include <iostream>
#include <mercer.hpp>

int main() {
    const std::vector<double> values = {0, 0,  0, 1,  1, 0,  3, 3,  3, 4,  4, 3};
    const std::vector<double> y = {0, 0, 0, 1, 1, 1};
    const mercer::Data x(values, 6, 2);

    auto params = mercer::Params("c-svc").set("C", 10).set("calibration", "platt");
    const mercer::Model model = mercer::fit(params, x, y);
    for (const std::string &warning : model.warnings()) std::cout << "warning: " << warning << '\n';

    const std::vector<double> labels = model.predict(x);
    const mercer::Matrix probabilities = model.probabilities(x);
    std::cout << labels[5] << " with probability " << probabilities(5, 1) << '\n';
    model.save("guide.model");

    const mercer::Tuning tuning = mercer::tune(mercer::Search(mercer::Params("c-svc")), x, y, 3);
    const mercer::Model tuned = mercer::fit(tuning.best_params(), x, y);
    std::cout << "C = " << *tuned.option("C") << " scored " << tuning.report("score") << '\n';

    mercer::Predictor predictor(mercer::Model::load("guide.model"));
    const double row[] = {3.5, 2.5};
    double both[2];
    predictor.evaluate(row, mercer::Output::probabilities, both);
    std::cout << predictor.predict(row) << " with probability " << both[1] << '\n';

    using Row = mercer::Span<const double>;
    const auto intersection = [](Row a, Row b) { return std::min(a[0], b[0]) + std::min(a[1], b[1]); };
    const auto own = mercer::Kernel::over_row_pairs(intersection, mercer::Threading::any);
    params.set_kernel(own.normalized() + 0.5 * mercer::Kernel::rbf(2));

    const auto within_a_minute = [](const mercer::Progress &progress) { return progress.seconds < 60; };
    std::cout << mercer::fit(params, x, y, within_a_minute).report("dual_objective") << '\n';

    try {
        params.set("gama", 1);
    } catch (const mercer::Error &error) {
        std::cout << error.what() << '\n';  // unknown option `gama`: did you mean `gamma`?
    }
}
