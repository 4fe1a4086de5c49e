// Times fitting and predicting through the C API or the C++ header, and prints JSON. See julia.py for
// the arguments.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mercer.hpp>

namespace {

using Options = std::vector<std::pair<const char *, const char *>>;

struct Part {
    size_t rows, columns;
    std::vector<double> labels, x;
};

Part read_part(const std::filesystem::path &path, size_t columns) {
    const size_t rows = std::filesystem::file_size(path) / sizeof(double) / (columns + 1);
    Part part{rows, columns, std::vector<double>(rows), std::vector<double>(rows * columns)};
    std::ifstream file(path, std::ios::binary);
    for (auto *values : {&part.labels, &part.x})
        file.read(reinterpret_cast<char *>(values->data()), values->size() * sizeof(double));
    return part;
}

void must(mercer_status status) {
    if (status != MERCER_OK) throw std::runtime_error(mercer_last_error());
}

// Only C's functions, with an owner to free each handle.
struct ThroughC {
    template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;
    std::vector<mercer_output> outputs;

    static Owned<mercer_data> view(const Part &part) {
        mercer_data *data;
        must(mercer_data_view_dense_f64(part.x.data(), part.rows, part.columns, part.columns, 1, &data));
        return {data, mercer_data_free};
    }

    Owned<mercer_model> fit(const Part &part, const Options &options) const {
        mercer_params *params;
        mercer_model *model;
        must(mercer_params_new("c-svc", &params));
        for (const auto &[name, value] : options) must(mercer_params_set_str(params, name, value));
        must(mercer_fit(params, view(part).get(), part.labels.data(), part.rows, &model));
        mercer_params_free(params);
        return {model, mercer_model_free};
    }

    std::vector<double> predict(const Owned<mercer_model> &model, const Part &part) const {
        size_t total = 0, width;
        for (const mercer_output output : outputs) {
            must(mercer_model_width(model.get(), output, &width));
            total += width;
        }
        const std::unique_ptr<double[]> out(new double[part.rows * total]);
        must(mercer_model_evaluate_several(model.get(), view(part).get(), outputs.data(),
                                           outputs.size(), 0, nullptr, nullptr, out.get(),
                                           part.rows * total));
        std::vector<double> labels(part.rows);
        for (size_t row = 0; row < part.rows; row++) labels[row] = out[row * total];
        return labels;
    }
};

struct ThroughHeader {
    mercer::Model fit(const Part &part, const Options &options) const {
        mercer::Params params("c-svc");
        for (const auto &[name, value] : options) params.set(name, value);
        return mercer::fit(params, mercer::Data(part.x, part.rows, part.columns), part.labels);
    }

    std::vector<double> predict(const mercer::Model &model, const Part &part) const {
        return model.predict(mercer::Data(part.x, part.rows, part.columns));
    }
};

template <class Work> auto timed(double &best, Work work) {
    const auto began = std::chrono::steady_clock::now();
    auto result = work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    best = std::min(best, taken.count());
    return result;
}

template <class Through> void measure(const Through &through, char **argv, Options options = {}) {
    const std::filesystem::path folder = argv[2];
    const size_t columns = std::stoul(argv[3]);
    const Part train = read_part(folder / "train", columns), test = read_part(folder / "test", columns);
    options.insert(options.end(),
                   {{"C", argv[5]}, {"gamma", argv[6]}, {"tolerance", argv[7]}, {"cache-mb", argv[8]}});

    double fit_seconds = INFINITY, predict_seconds = INFINITY, correct = 0;
    // The first round warms the process, as in Julia.
    for (int round = 0; round <= std::stoi(argv[4]); round++) {
        const auto model = timed(fit_seconds, [&] { return through.fit(train, options); });
        const auto labels = timed(predict_seconds, [&] { return through.predict(model, test); });
        correct = 0;
        for (size_t row = 0; row < test.rows; row++) correct += labels[row] == test.labels[row];
    }
    std::printf("{\"fit_seconds\": %g, \"predict_seconds\": %g, \"accuracy\": %g}\n", fit_seconds,
                predict_seconds, correct / test.rows);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 9) return 2;
    const std::string form = argv[1];
    if (form == "cpp") measure(ThroughHeader{}, argv);
    else if (form == "c") measure(ThroughC{{MERCER_OUTPUT_LABELS}}, argv);
    else measure(ThroughC{{MERCER_OUTPUT_LABELS, MERCER_OUTPUT_PAIR_SCORES}}, argv, {{"vote-ties", "first"}});
}
