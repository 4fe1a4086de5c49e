// C++'s part in `run`.

#include <algorithm>
#include <fstream>
#include <mercer.hpp>

static void report(const mercer::Model &model, const mercer::Data &data, const std::string &path) {
    const std::vector<std::string> names = model.class_names();
    const std::vector<double> labels = model.predict(data);
    const mercer::Matrix scores = model.scores(data);
    std::ofstream file(path + ".cpp");
    file.precision(17);
    for (size_t row = 0; row < labels.size(); row++) {
        if (names.empty()) file << labels[row];
        else file << names.at(static_cast<size_t>(labels[row]));
        for (size_t j = 0; j < scores.columns; j++) file << ' ' << scores(row, j);
        file << '\n';
    }
}

int main(int argc, char **argv) {
    std::vector<double> x, classes, numbers, targets;
    std::ifstream table("table");
    for (double a, b, c, label, target; table >> a >> b >> c >> label >> target;) {
        x.insert(x.end(), {a, b, c});
        classes.push_back(label);
        numbers.push_back(label == 0 ? 7 : -2);
        targets.push_back(target);
    }
    mercer::Data data(x, classes.size(), 3);
    using Row = mercer::Span<const double>;
    const auto overlap = mercer::Kernel::over_row_pairs([](Row a, Row b) {
        return std::min(a[0], b[0]) + std::min(a[1], b[1]) + std::min(a[2], b[2]);
    });

    const auto train = [&](const std::string &path, const mercer::Params &params, Row labels) {
        const mercer::Model model = mercer::fit(params, data, labels);
        model.save(path);
        report(model, data, path);
    };
    if (argc == 1) {
        train("cpp-numbers.model", mercer::Params("l2-svc").set("kernel", "linear"), numbers);
        train("cpp-regression.model", mercer::Params("nu-svr").set("scale", "standard"), targets);
        train("cpp-callback.model", mercer::Params("c-svc").set_kernel(overlap), classes);
        data.set_class_names({"pear", "äpfel", "fig"});
        train("cpp-names.model", mercer::Params("crammer-singer"), classes);
    }
    for (int i = 1; i < argc; i++) {
        mercer::Model model = mercer::Model::load(argv[i]);
        if (model.needs_kernel()) model = model.with_kernel(overlap);
        report(model, data, argv[i]);
    }
}
