// Data, options, models, predictors, calibrators and errors.

#include "check.hpp"

using namespace mercer;
using Texts = std::vector<std::string>;
using Sizes = std::vector<size_t>;

template <class... Owners>
constexpr bool move_only =
    (... && (std::is_nothrow_move_assignable_v<Owners> && !std::is_copy_constructible_v<Owners>));
static_assert(move_only<Data, Kernel, Params, Model, Predictor, Calibrator>);

static bool fits(const Data &data) {
    return near(fit(linear(), data, labels).scores(data).values, scores);
}

static void every_form_of_data_fits() {
    CHECK(fits(rows));
    CHECK(fits({rows.values, 4, 2}));
    const float by_column[] = {-1, 0, 2, 3, 2, 1, 1, 0};
    CHECK(fits(MatrixView<const float>(by_column, 2, 4).transposed()));
    const std::vector<int32_t> row_offsets = {0, 2, 3, 5, 6}, columns = {0, 1, 1, 0, 1, 0};
    CHECK(fits(Data::csr(2, row_offsets, columns, {-1, 2, 1, 2, 1, 3})));
    const std::vector<int64_t> column_offsets = {0, 3, 6}, row_indices = {0, 2, 3, 0, 1, 2};
    CHECK(fits(Data::csc(4, column_offsets, row_indices, {-1, 2, 3, 2, 1, 1})));
    CHECK(fits(Data::csr_f32(2, row_offsets, columns, {-1, 2, 1, 2, 1, 3})));
    CHECK(fits(Data::csc_f32(4, column_offsets, row_indices, {-1, 2, 3, 2, 1, 1})));
    CHECK(near({Data(rows).variance()}, {1.5}));

    FAILS(INVALID_ARGUMENT, "rows times columns", Data(rows.values, 3, 2));
    FAILS(INVALID_ARGUMENT, "an index for each value", Data::csr(2, row_offsets, columns, {1}));
    FAILS(INVALID_DATA, "4 rows but 2 labels", fit(linear(), rows, {0, 1}));
}

static void options_take_their_own_types() {
    auto params = Params("c-svc")
                      .set("shrinking", false)
                      .set("seed", UINT64_MAX)
                      .set("C", 0.1)
                      .set_class_weight(1, 2);
    params.set("scale", "range").set("degree", 2);
    CHECK(params.option("shrinking") == "false" && params.option("seed") == "18446744073709551615");
    CHECK(params.option("C") == "0.1" && params.option("class-weight") == "1=2" &&
          !params.option("gamma"));
    FAILS(INVALID_OPTION, "did you mean `gamma`", params.set("gama", 1));
    FAILS(INVALID_ARGUMENT, "NUL", params.set(std::string("C\0x", 3), 1));

    Params taken = std::move(params);
    FAILS(INVALID_ARGUMENT, "`params` is NULL", params.set("C", 1));
    CHECK(machine_names().at(0) == "c-svc" && machine_task("nu-svr") == "regression");
    CHECK(option_names("one-class").size() < option_names().size() &&
          version() == mercer_version());
    CHECK(option_describe("shrinking", "choices") == Texts{"true", "false"});
    CHECK(fit(Params("one-class"), rows).classes().empty());
}

static void a_model_shows_its_parts() {
    Data data(rows);
    data.set_weights({1, 2, 2, 1}).set_groups({1, 2, 3, 4}).set_class_names({"no", "yes"});
    FAILS(INVALID_OPTION, "groups", fit(linear(), data, labels));
    fit(linear().set("calibration", "platt"), data, labels).save("api.model");
    const Model model = Model::from_bytes(Model::load("api.model").to_bytes());
    FAILS(IO, "absent.model", Model::load("absent.model"));

    CHECK(model.predict(rows) == labels && near(model.pair_scores(rows).values, scores));
    CHECK(model.machine() == "c-svc" && model.kernel().expression() == "linear" &&
          !model.needs_kernel());
    CHECK(model.option("C") == "1" &&
          model.options().at(1) == std::pair<std::string, std::string>("tolerance", "1e-9"));
    CHECK(model.columns() == 2 && model.training_rows() == 4 &&
          model.class_names() == Texts{"no", "yes"});
    CHECK(model.column_names().empty() &&
          model.with_column_names({"a", "b"}).column_names() == Texts{"a", "b"});
    CHECK(model.support_indices() == Sizes{1, 2} && model.support_counts() == Sizes{1, 1});
    CHECK(model.support_vectors()(1, 0) == 2 && model.support_objects().empty());
    CHECK(model.support_vector_sparse(0).indices == std::vector<uint32_t>{1});
    CHECK(model.coefficients().rows == 2 && near(model.coefficients().values, {-0.5, 0.5}));
    CHECK(model.weights().columns == 2 && near(model.weights().values, {1, 0}) &&
          near(model.intercepts(), {-1}));
    CHECK(model.converged() && model.warnings().empty() &&
          near({model.problem_report(0, "margin")}, {1}));
    CHECK(near(model.row_reports(0).alphas, {0, 0.5, 0.5, 0}));
    const Matrix both = model.evaluate_several(rows, {Output::labels, Output::scores});
    CHECK(near(both.values, {0, -2, 0, -1, 1, 1, 1, 2}));
    CHECK(model.probabilities(rows)(3, 1) > 0.5);

    const Scaling scaling = fit(linear().set("scale", "range"), rows, labels).scaling();
    CHECK(near(scaling.centres, {1, 1}) && near(scaling.factors, {0.5, 1}));

    Predictor predictor(model);
    const uint32_t first_column[] = {0};
    CHECK(predictor.predict(Numbers{3, 0}) == 1 &&
          predictor.predict(std::vector<float>{0, 3}) == 0);
    Numbers score(1);
    predictor.evaluate(first_column, {5}, Output::scores, score);
    CHECK(near(score, {4}));
    FAILS(BUFFER_TOO_SMALL, "`capacity` is 0",
          predictor.evaluate(first_column, {5}, Output::scores, {}));
}

static void a_model_goes_to_libsvm_and_back() {
    fit(linear(), rows, labels).save_libsvm("api.libsvm");
    CHECK(near(Model::load("api.libsvm").scores(rows).values, scores));
    FAILS(UNSUPPORTED, "scaling",
          fit(linear().set("scale", "range"), rows, labels).save_libsvm("api.libsvm"));
}

static void a_model_becomes_smaller() {
    const Model weights = fit(linear(), rows, labels).without_support_vectors();
    CHECK(weights.support_vectors().rows == 0 && near(weights.scores(rows).values, scores));
    weights.save_liblinear("api.liblinear");
    CHECK(near(Model::load("api.liblinear").scores(rows).values, scores));

    const Model model = fit(Params("c-svc"), rows, labels), small = model.compress(rows, 1);
    CHECK(small.support_indices().size() == 1 && small.report("approximate") == 1);
    FAILS(UNSUPPORTED, "only a linear", model.without_support_vectors());
}

static void kernels_combine() {
    const Matrix x = {1, 2, {1, 2}}, z = {1, 2, {3, 5}};
    auto gives = [&](const Kernel &kernel, double value) {
        return near(kernel.gram(x, z).values, {value}, 1e-12);
    };
    CHECK(gives(2 * Kernel::rbf(0.1) + Kernel::linear() * Kernel::constant(3) * 2,
                2 * std::exp(-1.3) + 78));
    CHECK(
        gives(Kernel::laplacian(0.1) + Kernel::sigmoid(0.1, -1), std::exp(-0.5) + std::tanh(0.3)));
    CHECK(gives(Kernel::polynomial(0.5, 2, 1).on_columns({1}), 36));
    CHECK(gives(Kernel::quadratic(Matrix{2, 2, {2, 1, 1, 1}}), 27));
    const Matrix a = {2, 2, {1, 0, 1, 1}};
    CHECK(
        gives(Kernel("linear").on_matrix(MatrixView<const double>(a).transposed()), 3 * 8 + 2 * 5));
    CHECK(Kernel::rbf(1).normalized().is_universal() && !Kernel::linear().is_universal());
    const Check invalid = Kernel("precomputed").check(Matrix{2, 2, {1, 2, 2, 1}});
    CHECK(!invalid.valid() && near({invalid.report("smallest_eigenvalue")}, {-1}));
    CHECK(Kernel::linear().check(rows).verdict().find("is valid") != std::string::npos);
    FAILS(INVALID_OPTION, "-1", -1 * Kernel::linear());
}

static void a_fit_starts_from_an_earlier_model() {
    const Model earlier = fit(linear(), rows, labels);
    Params params = linear().set_start(earlier);
    CHECK(fit(params, rows, labels).report("iterations") == 0);
    CHECK(fit(params.clear_start(), rows, labels).report("iterations") > 0);
    FAILS(INVALID_OPTION, "machine c-svc", Params("nu-svc").set_start(earlier));
}

static void scores_become_probabilities() {
    const Calibrator fitted("isotonic", Matrix{4, 1, {-1, -1, 1, 1}}, {0, 1, 0, 1},
                            {300, 100, 100, 400});
    const Matrix probabilities =
        Calibrator::from_bytes(fitted.to_bytes()).probabilities(Matrix{2, 1, {-1, 1}});
    CHECK(fitted.warnings().empty() && near(probabilities.values, {0.75, 0.25, 0.2, 0.8}, 0.01));
    CHECK(
        near({probability_metric("log-loss", probabilities, {0, 1})}, {-std::log(0.6) / 2}, 0.01));
    FAILS(INVALID_ARGUMENT, "a class for each row",
          probability_metric("log-loss", probabilities, {0}));
}

static void the_other_machines_have_their_own_outputs() {
    const Matrix line = {3, 1, {0, 1, 5}};
    const Model pca = fit(Params("kernel-pca").set("kernel", "linear").set("components", 1), line);
    CHECK(near(pca.transform(line).values, {-2, -1, 3}, 1e-5));
    CHECK(near(pca.report_series("eigenvalues"), {14}, 1e-4) && pca.report_series("mistakes").empty());
    FAILS(UNSUPPORTED, "no labels", pca.predict(line));

    // Rows that coincide leave one Gaussian.
    const Model density = fit(Params("density").set("bandwidth", 2), Matrix{2, 1, {1, 1}});
    const double peak = 1 / std::sqrt(8 * std::acos(-1)), top = std::log(peak);
    CHECK(near({density.densities(line)[1]}, {peak}));
    CHECK(near(density.log_densities(line), {top - 0.125, top, top - 2}, 1e-5));
}

int main() {
    every_form_of_data_fits();
    options_take_their_own_types();
    a_model_shows_its_parts();
    a_model_goes_to_libsvm_and_back();
    a_fit_starts_from_an_earlier_model();
    a_model_becomes_smaller();
    kernels_combine();
    scores_become_probabilities();
    the_other_machines_have_their_own_outputs();
}
