// --- Calibration ---------------------------------------------------------------------------------

namespace mercer {

class Calibrator : public detail::Owner<mercer_calibrator, mercer_calibrator_free> {
public:
    using Owner::Owner;

    Calibrator(const std::string &method, MatrixView<const double> scores,
               Span<const size_t> classes, Span<const double> weights = {})
        : Owner(detail::judged<mercer_calibrator *>(mercer_calibrator_fit, method, scores, classes,
                                                    weights)) {}

    Matrix probabilities(MatrixView<const double> scores) const {
        Matrix out = detail::zeros(scores.rows(), classes());
        detail::check(mercer_calibrator_probabilities(get(), detail::copied(scores).values.data(),
                                                      scores.rows(), scores.columns(),
                                                      out.values.data(), out.values.size()));
        return out;
    }

    size_t classes() const { return detail::get<size_t>(mercer_calibrator_classes, get()); }
    std::vector<std::string> warnings() const {
        return detail::texts(mercer_calibrator_warnings, get());
    }
    std::vector<uint8_t> to_bytes() const {
        return detail::array<uint8_t>(mercer_calibrator_to_bytes, get());
    }
    static Calibrator from_bytes(Span<const uint8_t> bytes) {
        return Calibrator(make(mercer_calibrator_from_bytes, bytes.data(), bytes.size()));
    }
};

inline double probability_metric(const std::string &metric, MatrixView<const double> probabilities,
                                 Span<const size_t> classes, Span<const double> weights = {}) {
    return detail::judged<double>(mercer_probability_metric, metric, probabilities, classes,
                                  weights);
}

}  // namespace mercer
