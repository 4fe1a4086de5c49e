// --- Fitting and predicting ----------------------------------------------------------------------

namespace mercer {

class Model;

// A machine and its options.
class Params : public detail::Owner<mercer_params, mercer_params_free> {
public:
    using Owner::Owner;

    explicit Params(const std::string &machine)
        : Owner(make(mercer_params_new, detail::c_str(machine))) {}

    Params &set(const std::string &name, const std::string &value) & {
        return done(mercer_params_set_str(get(), detail::c_str(name), detail::c_str(value)));
    }

    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Params &set(const std::string &name, Number value) & {
        if constexpr (std::is_same_v<Number, bool>) return set(name, value ? "true" : "false");
        else if constexpr (std::is_integral_v<Number>) return set(name, std::to_string(value));
        else return done(mercer_params_set_f64(get(), detail::c_str(name), value));
    }

    Params &set_kernel(const Kernel &kernel) & {
        return done(mercer_params_set_kernel(get(), kernel.get()));
    }
    Params &set_class_weight(double label, double weight) & {
        return done(mercer_params_set_class_weight(get(), label, weight));
    }
    // Fits begin from this earlier model, which has some of their rows.
    inline Params &set_start(const Model &model) &;
    Params &clear_start() & { return done(mercer_params_set_start(get(), nullptr)); }

    // So that `auto params = Params("c-svc").set("C", 10);` works.
    template <class Value>
    Params set(const std::string &name, const Value &value) && {
        return std::move(set(name, value));
    }
    Params set_kernel(const Kernel &kernel) && { return std::move(set_kernel(kernel)); }
    Params set_start(const Model &model) && { return std::move(set_start(model)); }
    Params set_class_weight(double label, double weight) && {
        return std::move(set_class_weight(label, weight));
    }

    std::optional<std::string> option(const std::string &name) const {
        return detail::text(mercer_params_option, get(), detail::c_str(name));
    }

private:
    Params &done(mercer_status status) {
        detail::check(status);
        return *this;
    }
};

struct SparseRow {
    std::vector<uint32_t> indices;
    std::vector<double> values;
};

// The kernel sees each column as (x - centre) * factor.
struct Scaling {
    std::vector<double> centres, factors;
};

struct RowReports {
    std::vector<double> alphas, slacks;
    std::vector<int32_t> statuses;  // MERCER_ROW_ constants
};

class Model : public detail::Owner<mercer_model, mercer_model_free> {
public:
    using Owner::Owner;

    std::vector<double> predict(const Data &data) const {
        return evaluate(data, Output::labels).values;
    }
    Matrix scores(const Data &data) const { return evaluate(data, Output::scores); }
    Matrix pair_scores(const Data &data) const { return evaluate(data, Output::pair_scores); }
    Matrix probabilities(const Data &data) const { return evaluate(data, Output::probabilities); }
    Matrix transform(const Data &data) const { return evaluate(data, Output::projections); }
    std::vector<double> densities(const Data &data) const {
        return evaluate(data, Output::densities).values;
    }
    std::vector<double> log_densities(const Data &data) const {
        return evaluate(data, Output::log_densities).values;
    }
    Matrix intervals(const Data &data) const { return evaluate(data, Output::intervals); }

    size_t width(Output output) const {
        return detail::get<size_t>(mercer_model_width, get(), static_cast<mercer_output>(output));
    }

    Matrix evaluate(const Data &data, Output output, size_t threads = 0,
                    const Observer &observer = {}) const {
        return evaluate_several(data, {output}, threads, observer);
    }

    Matrix evaluate_several(const Data &data, Span<const Output> outputs, size_t threads = 0,
                            const Observer &observer = {}) const {
        std::vector<mercer_output> codes;
        size_t columns = 0;
        for (Output output : outputs) {
            codes.push_back(static_cast<mercer_output>(output));
            columns += width(output);
        }
        Matrix out = detail::zeros(data.rows(), columns);
        detail::observe(observer, [&](mercer_progress_fn progress, void *user) {
            return mercer_model_evaluate_several(get(), data.get(), codes.data(), codes.size(),
                                                 threads, progress, user, out.values.data(),
                                                 out.values.size());
        });
        return out;
    }

    // At most so many support vectors, fitted to this model's scores on `data`.
    Model compress(const Data &data, size_t support_vectors, size_t threads = 0,
                   const Observer &observer = {}) const {
        return detail::observed<Model>(observer, mercer_model_compress, get(), data.get(),
                                       support_vectors, threads);
    }
    // A linear model with only its weights.
    Model without_support_vectors() const {
        return Model(make(mercer_model_without_support_vectors, get()));
    }

    void save(const std::string &path) const {
        detail::check(mercer_model_save(get(), detail::c_str(path)));
    }
    void save_libsvm(const std::string &path) const {
        detail::check(mercer_model_save_libsvm(get(), detail::c_str(path)));
    }
    void save_liblinear(const std::string &path) const {
        detail::check(mercer_model_save_liblinear(get(), detail::c_str(path)));
    }
    static Model load(const std::string &path) {
        return Model(make(mercer_model_load, detail::c_str(path)));
    }
    std::vector<uint8_t> to_bytes() const {
        return detail::array<uint8_t>(mercer_model_to_bytes, get());
    }
    static Model from_bytes(Span<const uint8_t> bytes) {
        return Model(make(mercer_model_from_bytes, bytes.data(), bytes.size()));
    }
    bool needs_kernel() const { return detail::get<bool>(mercer_model_needs_kernel, get()); }
    Model with_kernel(const Kernel &kernel) const {
        return Model(make(mercer_model_with_kernel, get(), kernel.get()));
    }

    Kernel kernel() const {
        return Kernel(detail::get<mercer_kernel *>(mercer_model_kernel, get()));
    }
    std::string machine() const { return *detail::text(mercer_model_machine, get()); }
    std::optional<std::string> option(const std::string &name) const {
        return detail::text(mercer_model_option, get(), detail::c_str(name));
    }
    std::vector<std::pair<std::string, std::string>> options() const {
        return detail::in_pairs(detail::texts(mercer_model_options, get()));
    }

    // With another "positive-class", "threshold", "score-threshold", "interval" or "device".
    Model with_option(const std::string &name, const std::string &value) const {
        return Model(
            make(mercer_model_with_option, get(), detail::c_str(name), detail::c_str(value)));
    }

    // A table's text column is one feature, and a column for each of its levels.
    size_t features() const { return detail::get<size_t>(mercer_model_features, get()); }
    std::vector<std::string> feature_names() const {
        return detail::texts(mercer_model_feature_names, get());
    }
    std::vector<std::string> feature_levels(size_t feature) const {
        return detail::texts(mercer_model_feature_levels, get(), feature);
    }
    // `coding` has a row for each level, with its values in the columns from the `first` on.
    Model with_levels(size_t first, const std::string &name, const std::vector<std::string> &levels,
                      MatrixView<const double> coding) const {
        detail::require(coding.rows() == levels.size(), "the coding needs a row for each level");
        const auto pointers = detail::c_strs(levels);
        return Model(make(mercer_model_with_levels, get(), first, coding.columns(),
                          detail::c_str(name), pointers.data(), pointers.size(),
                          detail::copied(coding).values.data()));
    }
    std::vector<double> imputed_values() const {
        return detail::array<double>(mercer_model_imputed_values, get());
    }
    std::vector<std::string> target_names() const {
        return detail::texts(mercer_model_target_names, get());
    }

    size_t columns() const { return detail::get<size_t>(mercer_model_columns, get()); }
    std::vector<std::string> column_names() const {
        return detail::texts(mercer_model_column_names, get());
    }
    Model with_column_names(const std::vector<std::string> &names) const {
        const auto pointers = detail::c_strs(names);
        return Model(make(mercer_model_with_column_names, get(), pointers.data(), pointers.size()));
    }
    std::optional<std::string> string_column() const {
        return detail::text(mercer_model_string_column, get());
    }
    Model with_string_column(const std::string &name) const {
        return Model(make(mercer_model_with_string_column, get(), detail::c_str(name)));
    }
    size_t training_rows() const { return detail::get<size_t>(mercer_model_training_rows, get()); }
    std::vector<double> classes() const {
        return detail::array<double>(mercer_model_classes, get());
    }
    std::vector<std::string> class_names() const {
        return detail::texts(mercer_model_class_names, get());
    }

    Scaling scaling() const {
        Scaling out{std::vector<double>(columns()), std::vector<double>(columns())};
        detail::check(
            mercer_model_scaling(get(), out.centres.data(), out.factors.data(), columns()));
        return out;
    }

    std::vector<size_t> support_indices() const {
        return detail::array<size_t>(mercer_model_support_indices, get());
    }
    std::vector<size_t> support_counts() const {
        return detail::array<size_t>(mercer_model_support_counts, get());
    }
    std::vector<size_t> support_objects() const {
        return detail::array<size_t>(mercer_model_support_objects, get());
    }
    std::vector<std::string> support_strings() const {
        return detail::texts(mercer_model_support_strings, get());
    }
    Matrix support_vectors() const {
        return detail::in_rows(support_indices().size(),
                               detail::array<double>(mercer_model_support_vectors, get()));
    }
    SparseRow support_vector_sparse(size_t position) const {
        SparseRow row;
        row.indices.resize(detail::get<size_t>(mercer_model_support_vector_sparse, get(), position,
                                               nullptr, nullptr, size_t{0}));
        row.values = detail::array<double>(mercer_model_support_vector_sparse, get(), position,
                                           row.indices.data());
        return row;
    }

    Matrix coefficients() const {
        return detail::in_rows(support_indices().size(),
                               detail::array<double>(mercer_model_coefficients, get()));
    }
    std::vector<double> offsets() const {
        return detail::array<double>(mercer_model_offsets, get());
    }
    Matrix weights() const {
        return detail::in_rows(offsets().size(),
                               detail::array<double>(mercer_model_weights, get()));
    }
    std::vector<double> intercepts() const {
        return detail::array<double>(mercer_model_intercepts, get());
    }

    bool converged() const { return report("converged") != 0; }
    std::vector<std::string> warnings() const {
        return detail::texts(mercer_model_warnings, get());
    }
    double report(const std::string &field) const {
        return detail::get<double>(mercer_model_report, get(), detail::c_str(field));
    }
    std::vector<double> report_series(const std::string &field) const {
        return detail::array<double>(mercer_model_report_series, get(), detail::c_str(field));
    }
    double problem_report(size_t problem, const std::string &field) const {
        return detail::get<double>(mercer_model_problem_report, get(), problem,
                                   detail::c_str(field));
    }
    RowReports row_reports(size_t problem) const {
        size_t rows = training_rows();
        RowReports out{std::vector<double>(rows), std::vector<double>(rows),
                       std::vector<int32_t>(rows)};
        detail::check(mercer_model_row_reports(get(), problem, out.alphas.data(), out.slacks.data(),
                                               out.statuses.data(), rows));
        return out;
    }
};

inline Params &Params::set_start(const Model &model) & {
    detail::require(model.get() != nullptr, "`model` has been moved from");
    return done(mercer_params_set_start(get(), model.get()));
}

// An unsupervised machine takes no labels.
inline Model fit(const Params &params, const Data &data, Span<const double> labels = {},
                 const Observer &observer = {}) {
    return detail::observed<Model>(observer, mercer_fit_observed, params.get(), data.get(),
                                   labels.data(), labels.size());
}

// Scores single rows for one thread, and allocates nothing for rows of numbers.
class Predictor : public detail::Owner<mercer_predictor, mercer_predictor_free> {
public:
    using Owner::Owner;

    explicit Predictor(const Model &model) : Owner(make(mercer_predictor_new, model.get())) {}

    // The label of a row, given in any of the forms that `evaluate` takes.
    template <class... Row>
    double predict(const Row &...row) {
        double label;
        evaluate(row..., Output::labels, Span<double>(&label, 1));
        return label;
    }

    void evaluate(Span<const double> x, Output output, Span<double> out) {
        run(mercer_predictor_dense_f64, output, out, x.data(), x.size());
    }
    void evaluate(Span<const float> x, Output output, Span<double> out) {
        run(mercer_predictor_dense_f32, output, out, x.data(), x.size());
    }
    void evaluate(const std::string &string, Output output, Span<double> out) {
        evaluate(string, Span<const double>(), output, out);
    }
    void evaluate(const std::string &string, Span<const double> x, Output output,
                  Span<double> out) {
        run(mercer_predictor_string, output, out, detail::c_str(string), x.data(), x.size());
    }
    void evaluate(size_t object, Output output, Span<double> out) {
        run(mercer_predictor_object, output, out, object);
    }
    void evaluate(Span<const uint32_t> indices, Span<const double> values, Output output,
                  Span<double> out) {
        detail::require(indices.size() == values.size(), "there must be an index for each value");
        run(mercer_predictor_sparse, output, out, indices.data(), values.data(), values.size());
    }

private:
    template <class Function, class... Row>
    void run(Function function, Output output, Span<double> out, Row... row) {
        detail::check(
            function(get(), row..., static_cast<mercer_output>(output), out.data(), out.size()));
    }
};

}  // namespace mercer
