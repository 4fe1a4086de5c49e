// --- Kernels -------------------------------------------------------------------------------------

namespace mercer {

// What Mercer's condition showed on a sample.
class Check : public detail::Owner<mercer_check, mercer_check_free> {
public:
    using Owner::Owner;

    bool valid() const { return report("valid") != 0; }
    std::string verdict() const { return *detail::text(mercer_check_verdict, get()); }
    double report(const std::string &field) const {
        return detail::get<double>(mercer_check_report, get(), detail::c_str(field));
    }
};

// Greedy balls in feature space: about factor * r^-exponent of radius r cover the rows.
struct Covering {
    double factor = 0, exponent = 0;
    std::vector<double> radii;
};

// A kernel keeps its callable for as long as it, or any kernel, options or model made from it, lives.
class Kernel : public detail::Owner<mercer_kernel, mercer_kernel_free> {
public:
    using Owner::Owner;

    explicit Kernel(const std::string &expression)
        : Owner(make(mercer_kernel_parse, detail::c_str(expression))) {}

    static Kernel linear() { return Kernel("linear"); }
    static Kernel rbf(double gamma) { return Kernel(make(mercer_kernel_rbf, gamma)); }
    static Kernel laplacian(double gamma) { return Kernel(make(mercer_kernel_laplacian, gamma)); }
    static Kernel polynomial(double gamma, uint32_t degree, double coef0) {
        return Kernel(make(mercer_kernel_polynomial, gamma, degree, coef0));
    }
    static Kernel sigmoid(double gamma, double coef0) {
        return Kernel(make(mercer_kernel_sigmoid, gamma, coef0));
    }
    static Kernel constant(double value) { return Kernel(make(mercer_kernel_constant, value)); }
    static Kernel quadratic(MatrixView<const double> b) {
        detail::require(b.rows() == b.columns(), "the matrix of a quadratic kernel must be square");
        return Kernel(make(mercer_kernel_quadratic, detail::copied(b).values.data(), b.columns()));
    }

    // double f(Span<const double> x, Span<const double> z)
    template <class F>
    static Kernel over_row_pairs(F f, Threading threading = Threading::calling_thread) {
        return calling(mercer_kernel_over_row_pairs, std::move(f), threading,
                       [](void *user, const double *x, const double *z, size_t d, double *out) {
                           return detail::serve<F>(
                               user, [&](F &call) { *out = call(Row(x, d), Row(z, d)); });
                       });
    }

    // double f(size_t i, size_t j)
    template <class F>
    static Kernel over_object_pairs(F f, Threading threading = Threading::calling_thread) {
        return calling(mercer_kernel_over_object_pairs, std::move(f), threading,
                       [](void *user, size_t i, size_t j, double *out) {
                           return detail::serve<F>(user, [&](F &call) { *out = call(i, j); });
                       });
    }

    // void f(MatrixView<const double> left, MatrixView<const double> right, MatrixView<double> out)
    template <class F>
    static Kernel over_rows(F f, Threading threading = Threading::calling_thread) {
        return calling(mercer_kernel_over_rows, std::move(f), threading,
                       [](void *user, const double *left, size_t m, const double *right, size_t n,
                          size_t d, double *out) {
                           return detail::serve<F>(user, [&](F &call) {
                               call(block(left, m, d), block(right, n, d), block(out, m, n));
                           });
                       });
    }

    // void f(Span<const size_t> left, Span<const size_t> right, MatrixView<double> out)
    template <class F>
    static Kernel over_objects(F f, Threading threading = Threading::calling_thread) {
        return calling(mercer_kernel_over_objects, std::move(f), threading,
                       [](void *user, const size_t *left, size_t m, const size_t *right, size_t n,
                          double *out) {
                           return detail::serve<F>(user, [&](F &call) {
                               call(Span<const size_t>(left, m), Span<const size_t>(right, n),
                                    block(out, m, n));
                           });
                       });
    }

    // double f(Span<const double> x)
    template <class F>
    static Kernel outer(F f, Threading threading = Threading::calling_thread) {
        return calling(mercer_kernel_outer, std::move(f), threading,
                       [](void *user, const double *x, size_t d, double *out, size_t) {
                           return detail::serve<F>(user, [&](F &call) { *out = call(Row(x, d)); });
                       });
    }

    // void f(Span<const double> x, Span<double> features)
    template <class F>
    Kernel on_features(size_t width, F f, Threading threading = Threading::calling_thread) const {
        auto function = [&](auto... rest) {
            return mercer_kernel_on_features(get(), width, rest...);
        };
        return calling(function, std::move(f), threading,
                       [](void *user, const double *x, size_t d, double *out, size_t n) {
                           return detail::serve<F>(
                               user, [&](F &call) { call(Row(x, d), Span<double>(out, n)); });
                       });
    }

    friend Kernel operator+(const Kernel &a, const Kernel &b) {
        return Kernel(make(mercer_kernel_plus, a.get(), b.get()));
    }
    friend Kernel operator*(const Kernel &a, const Kernel &b) {
        return Kernel(make(mercer_kernel_times, a.get(), b.get()));
    }
    friend Kernel operator*(double factor, const Kernel &k) {
        return Kernel(make(mercer_kernel_scaled, k.get(), factor));
    }
    friend Kernel operator*(const Kernel &k, double factor) { return factor * k; }

    Kernel normalized() const { return Kernel(make(mercer_kernel_normalized, get())); }
    Kernel on_columns(Span<const size_t> columns) const {
        return Kernel(make(mercer_kernel_on_columns, get(), columns.data(), columns.size()));
    }
    Kernel on_matrix(MatrixView<const double> a) const {
        return Kernel(make(mercer_kernel_on_matrix, get(), detail::copied(a).values.data(),
                           a.rows(), a.columns()));
    }

    std::string expression() const { return *detail::text(mercer_kernel_expression, get()); }
    bool is_universal() const { return detail::get<bool>(mercer_kernel_is_universal, get()); }
    bool takes_strings() const { return detail::get<bool>(mercer_kernel_takes_strings, get()); }

    Check check(const Data &data) const {
        return Check(detail::get<mercer_check *>(mercer_kernel_check, get(), data.get()));
    }

    Matrix gram(const Data &left, const Data &right) const {
        return table(mercer_kernel_gram, left, right);
    }
    Matrix distances(const Data &left, const Data &right) const {
        return table(mercer_kernel_distances, left, right);
    }

    double vc_dimension(size_t columns) const {
        return detail::get<double>(mercer_kernel_vc_dimension, get(), columns);
    }

    double radius(const Data &data, const Observer &observer = {}) const {
        double out = 0;
        detail::observe(observer, [&](mercer_progress_fn progress, void *user) {
            return mercer_kernel_radius(get(), data.get(), progress, user, &out);
        });
        return out;
    }

    Covering covering(const Data &data, size_t centres, const Observer &observer = {}) const {
        Covering out{0, 0, std::vector<double>(centres)};
        detail::observe(observer, [&](mercer_progress_fn progress, void *user) {
            return mercer_kernel_covering(get(), data.get(), centres, progress, user, &out.factor,
                                          &out.exponent, out.radii.data(), centres);
        });
        return out;
    }

private:
    using Row = Span<const double>;

    template <class Function>
    Matrix table(Function function, const Data &left, const Data &right) const {
        Matrix out = detail::zeros(left.rows(), right.rows());
        detail::check(
            function(get(), left.get(), right.get(), out.values.data(), out.values.size()));
        return out;
    }

    template <class T>
    static MatrixView<T> block(T *first, size_t rows, size_t columns) {
        return {first, rows, columns, static_cast<ptrdiff_t>(columns), 1};
    }

    template <class Function, class F, class Callback>
    static Kernel calling(Function function, F f, Threading threading, Callback callback) {
        return Kernel(make(function, +callback, new F(std::move(f)), detail::release<F>,
                           static_cast<uint32_t>(threading)));
    }
};

}  // namespace mercer
