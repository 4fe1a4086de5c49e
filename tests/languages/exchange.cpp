// C++'s part in `run`.

#include <algorithm>
#include <fstream>
#include <mercer.hpp>

static void report(const mercer::Model &model, const mercer::Data &data, const std::string &path) {
    const std::vector<std::string> names = model.class_names();
    const bool is_pca = model.machine() == "kernel-pca", is_density = model.machine() == "density";
    const std::vector<double> labels = is_pca ? std::vector<double>() : model.predict(data);
    const mercer::Matrix values = is_pca       ? model.transform(data)
                                  : is_density ? model.evaluate(data, mercer::Output::log_densities)
                                               : model.scores(data);
    std::ofstream file(path + ".cpp");
    file.precision(17);
    for (size_t row = 0; row < values.rows; row++) {
        if (!names.empty()) file << names.at(static_cast<size_t>(labels[row])) << ' ';
        else if (!is_pca) file << labels[row] << ' ';
        for (size_t j = 0; j < values.columns; j++) {
            file << values(row, j) << (j + 1 < values.columns ? ' ' : '\n');
        }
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
        for (const std::string &machine : mercer::machine_names()) {
            const std::string task = mercer::machine_task(machine);
            mercer::Params params(machine);
            if (machine != "density") params.set("gamma", 0.5);
            const Row labels = task == "classification" ? classes : targets;
            train("cpp-" + machine + ".model", params, task == "unsupervised" ? Row() : labels);
        }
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
