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
                                        folds.fold_of(labels.size()));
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
                                    labels.size(), folds.count(), folds.fold_of(labels.size()));
}

}  // namespace mercer
