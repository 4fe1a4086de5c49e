// --- Learning theory -----------------------------------------------------------------------------

namespace mercer {

// A list of bounds on a classifier's risk.
class Bounds : public detail::Owner<mercer_bounds, mercer_bounds_free> {
public:
    using Owner::Owner;

    static Bounds countable(double rows, double prior, double delta) {
        return Bounds(make(mercer_bound_countable, rows, prior, delta));
    }
    static Bounds vc(double rows, double training_error, double vc_dimension, double delta) {
        return Bounds(make(mercer_bound_vc, rows, training_error, vc_dimension, delta));
    }
    static Bounds margin(double rows, double training_error, double radius, double margin,
                         double vc_dimension, double delta) {
        return Bounds(
            make(mercer_bound_margin, rows, training_error, radius, margin, vc_dimension, delta));
    }
    static Bounds support_vectors(double rows, double count) {
        return Bounds(make(mercer_bound_support_vectors, rows, count));
    }
    static Bounds of(const Model &model, const Data &data, Span<const double> labels, double delta,
                     const Observer &observer = {}) {
        return detail::observed<Bounds>(observer, mercer_model_bounds, model.get(), data.get(),
                                        labels.data(), labels.size(), delta);
    }

    size_t count() const { return detail::get<size_t>(mercer_bounds_count, get()); }
    double report(size_t position, const std::string &field) const {
        return detail::get<double>(mercer_bounds_report, get(), position, detail::c_str(field));
    }
    std::vector<std::string> describe(size_t position, const std::string &field) const {
        return detail::texts(mercer_bounds_describe, get(), position, detail::c_str(field));
    }
    size_t best() const { return detail::get<size_t>(mercer_bounds_best, get()); }
    Model model() const { return Model(detail::get<mercer_model *>(mercer_bounds_model, get())); }
};

inline Bounds minimize_risk(const Params &params, const Data &data, Span<const double> labels,
                            const std::string &option, Span<const double> values, double delta,
                            const Observer &observer = {}) {
    return detail::observed<Bounds>(observer, mercer_minimize_risk, params.get(), data.get(),
                                    labels.data(), labels.size(), detail::c_str(option),
                                    values.data(), values.size(), delta);
}

inline Model fit_scheduled(const Params &params, const Data &data, Span<const double> labels,
                           double factor, double beta, const Observer &observer = {}) {
    return detail::observed<Model>(observer, mercer_fit_scheduled, params.get(), data.get(),
                                   labels.data(), labels.size(), factor, beta);
}

inline double claimed_confidence(double rows, size_t classes, double epsilon, double c_prime,
                                 double covering_factor, double covering_exponent) {
    return detail::get<double>(mercer_claimed_confidence, rows, classes, epsilon, c_prime,
                               covering_factor, covering_exponent);
}

}  // namespace mercer
