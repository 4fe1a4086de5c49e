// Cross-validation, tuning and learning theory, on problems small enough to solve by hand.

#include "check.hpp"

using namespace mercer;
using Texts = std::vector<std::string>;

// Only the last row is on the wrong side of 0, and each fold's optimum has its boundary between -1 and 1.
static const Matrix line = {7, 1, {-2, 2, -1, 1, -3, 3, -2.5}};
static const Numbers sides = {0, 1, 0, 1, 0, 1, 1};
static const std::vector<int64_t> fold_of = {0, 0, 1, 1, 2, 2, 2};

static void cross_validation() {
    const Validation validation = cross_validate(linear(), line, sides, Folds::given(fold_of));
    CHECK(validation.folds() == fold_of && validation.classes() == Numbers{0, 1});
    CHECK(validation.predictions().values == Numbers{0, 1, 0, 1, 0, 1, 0});
    CHECK(validation.predictions(Output::scores).columns == 1);
    CHECK(near({validation.score("accuracy")}, {6.0 / 7}));
    CHECK(near(validation.fold_scores("accuracy"), {1, 1, 2.0 / 3}));
    CHECK(validation.confusion()(1, 0) == 1 && validation.confusion()(0, 1) == 0);
    CHECK(validation.converged() && validation.warnings().empty());
    CHECK(validation.metrics().size() < metric_names().size());
    CHECK(cross_validate(linear(), line, sides, 3).fold_scores("accuracy").size() == 3);
    FAILS(INVALID_ARGUMENT, "a fold for each row",
          cross_validate(linear(), line, sides, Folds::given({0, 1})));
}

static void tuning() {
    Search search(Params("c-svc").set("tolerance", 1e-9));
    search.set_metric("accuracy")
        .add_kernel(Kernel::constant(1))
        .add("kernel", "linear")
        .add("C", 1);
    const Tuning found = tune(search, line, sides, Folds::given(fold_of));
    CHECK(found.trials() == 2 && found.best() == 1 &&
          found.describe("metric") == Texts{"accuracy"});
    CHECK(near({found.trial_report(1, "score")}, {6.0 / 7}));
    CHECK(near(found.trial_fold_scores(1), {1, 1, 2.0 / 3}));
    CHECK(found.trial_describe(1, "machine") == Texts{"c-svc"});
    CHECK(found.best_params().option("kernel") == "linear");
}

static void nesting() {
    Search search(linear());
    search.add("C", 1).add("C", 2).set("outer-folds", 2).set("repeats", 2);
    const Matrix x = {8, 1, {-2, 2, -2, 2, -3, 3, -3, 3}};
    const Numbers y = {0, 1, 0, 1, 0, 1, 0, 1};
    CHECK(search.warnings(x, y).empty());
    CHECK(tune(search, x, y, 2).outer_fold_scores() == Numbers{1, 1});
    CHECK(cross_validate_repeated(linear(), x, y, 2, 3).fold_scores("accuracy").size() == 6);
}

static void tables() {
    const Texts jobs = {"clerk", "", "clerk", "", "clerk", ""};
    const Numbers ages = {1, 1, NAN, 2, 2, NAN}, y = {0, 1, 0, 1, 0, 1};
    const Data table = Table().add_numbers("age", ages).add_categories("job", jobs);
    const Model model = fit(linear().set("impute", "mean"), table, y);
    CHECK(model.feature_names() == Texts{"age", "job"} && model.imputed_values()[0] == 1.5);
    CHECK(model.feature_levels(1) == Texts{"", "clerk"});
    CHECK(model.predict(Table().add_categories("job", jobs).add_numbers("age", ages)) == y);
    CHECK(importance(model, table, y)[0].position == 1);

    const Validation strict = validate(model.with_option("score-threshold", "2"), table, y);
    CHECK(strict.positive_class() == 1u && strict.score("accuracy") == 0.5);
    CHECK(strict.score("auc") == 1 && strict.curve(1)(0, 3) == 1);
}

static void several_targets() {
    Data x(line);
    x.set_target_names({"same", "negated"});
    Numbers y;
    for (const double value : line.values) y.insert(y.end(), {value, -value});
    const auto params = Params("epsilon-svr").set("kernel", "linear").set("interval", 0.5);
    const Model model = fit(params, x, y);
    const Matrix ends = model.intervals(x);
    CHECK(model.target_names().size() == 2 && ends.columns == 4);
    CHECK(near({ends(0, 0) + ends(0, 1), ends(0, 2) + ends(0, 3)}, {-4, 4}, 0.2));
}

static void theory() {
    auto value = [](const Bounds &bounds) { return bounds.report(0, "value"); };
    CHECK(near({value(Bounds::countable(500, 1.0 / 1024, 0.05))}, {std::log(1024 / 0.05) / 500}));
    CHECK(value(Bounds::support_vectors(200, 30)) == 0.15);
    CHECK(Bounds::vc(100, 0.1, 50, 0.01).report(0, "vc_dimension") == 50);
    const Bounds margin = Bounds::margin(50000, 0.03, 2, 0.3, 99, 0.05);
    CHECK(margin.report(0, "radius") == 2 && margin.report(0, "margin") == 0.3);
    CHECK(near({claimed_confidence(3e18, 2, 0.5, 4, 0.3, 1.5)}, {0.9787829}, 1e-5));

    const Matrix x = {4, 1, {-4, 0, 2, 4}};
    const Kernel kernel = Kernel::linear();
    CHECK(kernel.vc_dimension(5) == 6 &&
          near({kernel.radius(x), kernel.distances(x, x)(0, 2)}, {4, 6}, 1e-4));
    CHECK(near(kernel.covering(x, 3).radii, {8, 4, 2}));
    const Bounds all = Bounds::of(fit(linear(), x, labels), x, labels, 0.05);
    CHECK(all.count() == 4 && all.describe(2, "name") == Texts{"margin"});

    const auto params = Params("c-svc").set("kernel", "polynomial(coef0=1)");
    const Bounds nested = minimize_risk(params, x, labels, "degree", {1, 2}, 0.05);
    CHECK(nested.best() == 0 && nested.model().option("degree") == "1");
    CHECK(fit_scheduled(params, x, labels, 3, 0.5).option("C") == "0.75");
}

int main() {
    cross_validation();
    tuning();
    nesting();
    tables();
    several_targets();
    theory();
}
