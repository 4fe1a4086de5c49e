// --- Cross-validation and tuning -----------------------------------------------------------------

namespace mercer {

// How many folds to draw, or else each row's fold.
class Folds {
public:
    Folds(size_t count) : count_(count) {}
    static Folds given(Span<const int64_t> fold_of) {
        Folds folds(0);
        folds.fold_of_.assign(fold_of.begin(), fold_of.end());
        return folds;
    }

    size_t count() const { return count_; }
    const int64_t *fold_of(size_t rows) const {
        detail::require(count_ > 0 || fold_of_.size() == rows, "there must be a fold for each row");
        return count_ > 0 ? nullptr : fold_of_.data();
    }

private:
    size_t count_;
    std::vector<int64_t> fold_of_;
};

// Every row's prediction by a fit that did not see it.
class Validation : public detail::Owner<mercer_validation, mercer_validation_free> {
public:
    using Owner::Owner;

    std::vector<std::string> metrics() const {
        return detail::texts(mercer_validation_metrics, get());
    }
    double score(const std::string &metric) const {
        return detail::get<double>(mercer_validation_score, get(), detail::c_str(metric));
    }
    std::vector<double> fold_scores(const std::string &metric) const {
        return detail::array<double>(mercer_validation_fold_scores, get(), detail::c_str(metric));
    }
    Matrix predictions(Output output = Output::labels) const {
        return detail::in_rows(folds().size(),
                               detail::array<double>(mercer_validation_predictions, get(),
                                                     static_cast<mercer_output>(output)));
    }
    std::vector<int64_t> folds() const {
        return detail::array<int64_t>(mercer_validation_folds, get());
    }
    std::vector<double> classes() const {
        return detail::array<double>(mercer_validation_classes, get());
    }
    Matrix confusion() const {
        return detail::in_rows(classes().size(),
                               detail::array<double>(mercer_validation_confusion, get()));
    }
    std::optional<size_t> positive_class() const {
        const auto position = detail::get<int64_t>(mercer_validation_positive_class, get());
        return position < 0 ? std::nullopt : std::optional(static_cast<size_t>(position));
    }
    // A row for each threshold: its value, the false positive rate, the recall and the precision.
    Matrix curve(size_t position) const {
        auto values = detail::array<double>(mercer_validation_curve, get(), position);
        const size_t rows = values.size() / 4;
        return detail::in_rows(rows, std::move(values));
    }
    bool converged() const { return detail::get<bool>(mercer_validation_converged, get()); }
    std::vector<std::string> warnings() const {
        return detail::texts(mercer_validation_warnings, get());
    }
};

inline std::vector<std::string> metric_names() { return detail::texts(mercer_metric_names); }

inline Validation cross_validate(const Params &params, const Data &data, Span<const double> labels,
                                 const Folds &folds = 5, const Observer &observer = {}) {
    return detail::observed<Validation>(observer, mercer_cross_validate, params.get(), data.get(),
                                        labels.data(), labels.size(), folds.count(),
                                        folds.fold_of(data.rows()));
}

inline Validation cross_validate_repeated(const Params &params, const Data &data,
                                          Span<const double> labels, size_t folds, size_t repeats,
                                          const Observer &observer = {}) {
    return detail::observed<Validation>(observer, mercer_cross_validate_repeated, params.get(),
                                        data.get(), labels.data(), labels.size(), folds, nullptr,
                                        repeats);
}

// A trained model's metrics on rows that it has not seen.
inline Validation validate(const Model &model, const Data &data, Span<const double> labels,
                           size_t threads = 0, const Observer &observer = {}) {
    return detail::observed<Validation>(observer, mercer_model_validate, model.get(), data.get(),
                                        labels.data(), labels.size(), threads);
}

struct FeatureImportance {
    size_t position;
    double importance, standard_error;
};

// How to shuffle. With no metric, it is the one that a search would use.
struct PermutationImportance {
    std::optional<std::string> metric;
    size_t repeats = 5;
    uint64_t seed = 0;
    size_t threads = 0;
};

// How much worse the model does with each feature shuffled. The most important comes first.
inline std::vector<FeatureImportance> importance(const Model &model, const Data &data,
                                                 Span<const double> labels,
                                                 const PermutationImportance &how = {},
                                                 const Observer &observer = {}) {
    Matrix found = detail::zeros(model.features(), 3);
    const char *metric = how.metric ? detail::c_str(*how.metric) : nullptr;
    detail::observe(observer, [&](mercer_progress_fn progress, void *user) {
        return mercer_model_importance(model.get(), data.get(), labels.data(), labels.size(),
                                       metric, how.repeats, how.seed, how.threads, progress, user,
                                       found.values.data(), found.values.size());
    });
    std::vector<FeatureImportance> ranked;
    for (size_t row = 0; row < found.rows; row++)
        ranked.push_back({static_cast<size_t>(found(row, 0)), found(row, 1), found(row, 2)});
    return ranked;
}

// What to tune, and by which metric.
class Search : public detail::Owner<mercer_search, mercer_search_free> {
public:
    using Owner::Owner;

    explicit Search(const Params &params) : Owner(make(mercer_search_new, params.get())) {}

    Search &set_metric(const std::string &metric) {
        detail::check(mercer_search_set_metric(get(), detail::c_str(metric)));
        return *this;
    }
    // "search-rest", "search-threshold", "repeats" or "outer-folds".
    Search &set(const std::string &name, size_t value) {
        detail::check(mercer_search_set(get(), detail::c_str(name), value));
        return *this;
    }
    // What to show before a search of these rows.
    std::vector<std::string> warnings(const Data &data, Span<const double> labels) const {
        return detail::texts(mercer_search_warnings, get(), data.get(), labels.data(),
                             labels.size());
    }
    Search &add(const std::string &name, const std::string &value) {
        detail::check(mercer_search_add_str(get(), detail::c_str(name), detail::c_str(value)));
        return *this;
    }
    Search &add(const std::string &name, double value) {
        detail::check(mercer_search_add_f64(get(), detail::c_str(name), value));
        return *this;
    }
    Search &add_kernel(const Kernel &kernel) {
        detail::check(mercer_search_add_kernel(get(), kernel.get()));
        return *this;
    }
};

// What a search found.
class Tuning : public detail::Owner<mercer_tuning, mercer_tuning_free> {
public:
    using Owner::Owner;

    size_t trials() const { return static_cast<size_t>(report("trials")); }
    size_t best() const { return static_cast<size_t>(report("best")); }
    Params best_params() const { return trial_params(best()); }

    double report(const std::string &field) const {
        return detail::get<double>(mercer_tuning_report, get(), detail::c_str(field));
    }
    std::vector<std::string> describe(const std::string &field) const {
        return detail::texts(mercer_tuning_describe, get(), detail::c_str(field));
    }
    std::vector<double> outer_fold_scores() const {
        return detail::array<double>(mercer_tuning_outer_fold_scores, get());
    }
    double trial_report(size_t trial, const std::string &field) const {
        return detail::get<double>(mercer_tuning_trial_report, get(), trial, detail::c_str(field));
    }
    std::vector<std::string> trial_describe(size_t trial, const std::string &field) const {
        return detail::texts(mercer_tuning_trial_describe, get(), trial, detail::c_str(field));
    }
    std::vector<double> trial_fold_scores(size_t trial) const {
        return detail::array<double>(mercer_tuning_trial_fold_scores, get(), trial);
    }
    Params trial_params(size_t trial) const {
        return Params(detail::get<mercer_params *>(mercer_tuning_trial_params, get(), trial));
    }
};

inline Tuning tune(const Search &search, const Data &data, Span<const double> labels,
                   const Folds &folds = 5, const Observer &observer = {}) {
    return detail::observed<Tuning>(observer, mercer_tune, search.get(), data.get(), labels.data(),
                                    labels.size(), folds.count(), folds.fold_of(data.rows()));
}

}  // namespace mercer
