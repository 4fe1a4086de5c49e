// Mercer for C++17: support vector machines and other kernel machines.
//
//     auto model = mercer::fit(mercer::Params("c-svc").set("C", 10), x, y);
//     std::vector<double> labels = model.predict(x);
//
// Each function here is the one of like name in mercer.h, which says what it computes. Objects own
// their handles and can be moved, and threads may share a const one. A failure throws mercer::Error,
// and an exception from one of your callbacks comes out of the call that it served, unchanged.

#ifndef MERCER_HPP
#define MERCER_HPP

#include <mercer.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace mercer {

// --- Errors, views and constants -----------------------------------------------------------------

class Error : public std::runtime_error {
public:
    Error(mercer_status status, const std::string &message)
        : runtime_error(message), status_(status) {}
    mercer_status status() const noexcept { return status_; }

private:
    mercer_status status_;
};

namespace detail {

inline void require(bool holds, const char *message) {
    if (!holds) throw Error(MERCER_ERROR_INVALID_ARGUMENT, message);
}

template <class Items, class = void>
inline constexpr bool has_stride = false;
template <class Items>
inline constexpr bool
    has_stride<Items, std::void_t<decltype(std::declval<const Items &>().innerStride())>> = true;

}  // namespace detail

// A view of a vector, an array, a braced list, or anything else with data() and size().
template <class T>
class Span {
public:
    Span() = default;
    // A template, so that {0, 1} is a list and not a null pointer.
    template <class U>
    Span(U *data, size_t size) : data_(data), size_(size) {}
    Span(const std::initializer_list<std::remove_const_t<T>> &items)
        : Span(std::data(items), items.size()) {}

    template <class Items, class = std::enable_if_t<std::is_convertible_v<
                               decltype(std::data(std::declval<Items &>())), T *>>>
    Span(Items &&items) : Span(std::data(items), static_cast<size_t>(std::size(items))) {
        if constexpr (detail::has_stride<std::decay_t<Items>>) {
            detail::require(size_ < 2 || items.innerStride() == 1,
                            "the vector's items are not contiguous: copy it");
        }
    }

    // Armadillo's vectors.
    template <class Items,
              class = std::enable_if_t<
                  std::is_convertible_v<decltype(std::declval<const Items &>().memptr()), T *>>,
              class = void>
    Span(const Items &items) : Span(items.memptr(), items.n_elem) {}

    T *data() const { return data_; }
    size_t size() const { return size_; }
    T *begin() const { return data_; }
    T *end() const { return data_ + size_; }
    T &operator[](size_t at) const { return data_[at]; }

private:
    T *data_ = nullptr;
    size_t size_ = 0;
};

// A view of a matrix in any memory order, such as Eigen's, Armadillo's or a mercer::Matrix.
template <class T>
class MatrixView {
public:
    MatrixView(T *data, size_t rows, size_t columns, ptrdiff_t row_stride, ptrdiff_t column_stride)
        : data_(data), rows_(rows), columns_(columns), row_stride_(row_stride),
          column_stride_(column_stride) {}

    // Row after row.
    MatrixView(Span<T> values, size_t rows, size_t columns)
        : MatrixView(values.data(), rows, columns, static_cast<ptrdiff_t>(columns), 1) {
        bool fits = columns ? values.size() / columns == rows && values.size() % columns == 0
                            : values.size() == 0;
        detail::require(fits, "the number of values is not rows times columns");
    }

    // Eigen's matrices, maps and blocks.
    template <class M, class = decltype(std::declval<const M &>().rowStride()),
              class = std::enable_if_t<std::is_convertible_v<const typename M::Scalar *, T *>>>
    MatrixView(const M &m)
        : MatrixView(m.data(), static_cast<size_t>(m.rows()), static_cast<size_t>(m.cols()),
                     m.rowStride(), m.colStride()) {}

    // Armadillo's matrices.
    template <class M, class = std::enable_if_t<std::is_convertible_v<
                           decltype(std::declval<const M &>().memptr()), T *>>>
    MatrixView(const M &m)
        : MatrixView(m.memptr(), m.n_rows, m.n_cols, 1, static_cast<ptrdiff_t>(m.n_rows)) {}

    T *data() const { return data_; }
    size_t rows() const { return rows_; }
    size_t columns() const { return columns_; }
    ptrdiff_t row_stride() const { return row_stride_; }
    ptrdiff_t column_stride() const { return column_stride_; }
    MatrixView transposed() const { return {data_, columns_, rows_, column_stride_, row_stride_}; }

    T &operator()(size_t row, size_t column) const {
        return data_[static_cast<ptrdiff_t>(row) * row_stride_ +
                     static_cast<ptrdiff_t>(column) * column_stride_];
    }

private:
    T *data_;
    size_t rows_, columns_;
    ptrdiff_t row_stride_, column_stride_;
};

// A matrix that owns its values, row after row.
struct Matrix {
    size_t rows = 0, columns = 0;
    std::vector<double> values;

    double operator()(size_t row, size_t column) const { return values[row * columns + column]; }
    operator MatrixView<const double>() const { return {values, rows, columns}; }
};

struct Progress {
    double fraction, kkt_violation;
    uint64_t iterations;
    double seconds;
};

// Called about every 100 ms on the calling thread. Returning false cancels the call.
using Observer = std::function<bool(const Progress &)>;

// Which threads may run a kernel's callback.
enum class Threading : uint32_t { calling_thread = 0, any = MERCER_THREAD_SAFE };

enum class Output : mercer_output {
    labels = MERCER_OUTPUT_LABELS,
    scores = MERCER_OUTPUT_SCORES,
    pair_scores = MERCER_OUTPUT_PAIR_SCORES,
    probabilities = MERCER_OUTPUT_PROBABILITIES,
};

// --- Crossing the C API --------------------------------------------------------------------------

namespace detail {

// An exception cannot cross the C API, and may be thrown on a worker. It waits here under a negative
// ticket, which is its callback's return code, for the thread whose call failed with that code.
class Cloakroom {
public:
    int32_t leave(const void *owner) noexcept {
        try {
            std::lock_guard lock(mutex_);
            last_ = last_ == std::numeric_limits<int32_t>::min() ? -1 : last_ - 1;
            waiting_[last_] = {owner, std::current_exception()};
            return last_;
        } catch (...) {
            return MERCER_ERROR_OUT_OF_MEMORY;
        }
    }

    std::exception_ptr claim(int32_t ticket) {
        std::lock_guard lock(mutex_);
        auto found = waiting_.extract(ticket);
        return found ? found.mapped().second : nullptr;
    }

    // When several workers throw, a call reports one of them. The others go with their callback.
    void discard(const void *owner) {
        decltype(waiting_) discarded;  // Destroyed after the lock: an exception may own a kernel.
        std::lock_guard lock(mutex_);
        for (auto at = waiting_.begin(); at != waiting_.end();) {
            auto entry = at++;
            if (entry->second.first == owner) discarded.insert(waiting_.extract(entry));
        }
    }

private:
    std::mutex mutex_;
    std::map<int32_t, std::pair<const void *, std::exception_ptr>> waiting_;
    int32_t last_ = 0;
};

inline Cloakroom cloakroom;

inline void check(mercer_status status) {
    if (status == MERCER_OK) return;
    if (auto thrown = cloakroom.claim(mercer_last_callback_code())) std::rethrow_exception(thrown);
    throw Error(status, mercer_last_error());
}

// The body of a kernel callback whose `user` is an F.
template <class F, class Body>
int32_t serve(void *user, Body body) noexcept {
    try {
        body(*static_cast<F *>(user));
        return 0;
    } catch (...) {
        return cloakroom.leave(user);
    }
}

template <class F>
void release(void *user) noexcept {
    cloakroom.discard(user);
    delete static_cast<F *>(user);
}

// Makes `call` with a progress callback and its `user` pointer.
template <class Call>
void observe(const Observer &observer, Call call) {
    std::exception_ptr thrown;
    auto report = [&](const Progress &progress) noexcept {
        try {
            return !observer || observer(progress);
        } catch (...) {
            thrown = std::current_exception();
            return false;
        }
    };
    mercer_progress_fn callback = [](void *user, double fraction, double violation, uint64_t steps,
                                     double seconds) -> int32_t {
        return !(*static_cast<decltype(report) *>(user))({fraction, violation, steps, seconds});
    };
    mercer_status status = call(callback, &report);
    if (thrown) std::rethrow_exception(thrown);
    check(status);
}

// Each of these calls a C function with `arguments`, and then the outputs of its kind.

template <class T, class Function, class... Arguments>
T get(Function function, Arguments... arguments) {
    T value{};
    check(function(arguments..., &value));
    return value;
}

template <class T, class Function, class... Arguments>
std::vector<T> array(Function function, Arguments... arguments) {
    std::vector<T> items(get<size_t>(function, arguments..., nullptr, size_t{0}));
    check(function(arguments..., items.data(), items.size(), nullptr));
    return items;
}

template <class Function, class... Arguments>
std::vector<std::string> texts(Function function, Arguments... arguments) {
    std::vector<char> list = array<char>(function, arguments...);
    std::vector<std::string> items;
    for (size_t at = 0; at < list.size(); at += items.back().size() + 1)
        items.emplace_back(&list[at]);
    return items;
}

template <class Function, class... Arguments>
std::optional<std::string> text(Function function, Arguments... arguments) {
    std::vector<std::string> items = texts(function, arguments...);
    return items.empty() ? std::nullopt : std::optional(std::move(items[0]));
}

// Calls a C function with `arguments`, a progress callback, and the place for a Result's handle.
template <class Result, class Function, class... Arguments>
Result observed(const Observer &observer, Function function, Arguments... arguments) {
    std::optional<Result> result;
    observe(observer, [&](mercer_progress_fn progress, void *user) {
        decltype(result->get()) handle = nullptr;
        mercer_status status = function(arguments..., progress, user, &handle);
        result.emplace(handle);
        return status;
    });
    return std::move(*result);
}

inline std::vector<std::pair<std::string, std::string>>
in_pairs(const std::vector<std::string> &list) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (size_t at = 0; at < list.size(); at += 2) pairs.emplace_back(list[at], list[at + 1]);
    return pairs;
}

inline const char *c_str(const std::string &text) {
    require(text.find('\0') == std::string::npos, "the text has a NUL inside it");
    return text.c_str();
}

inline Matrix zeros(size_t rows, size_t columns) {
    return {rows, columns, std::vector<double>(rows * columns)};
}

inline Matrix in_rows(size_t rows, std::vector<double> values) {
    return {rows, rows ? values.size() / rows : 0, std::move(values)};
}

inline Matrix copied(MatrixView<const double> view) {
    Matrix copy = zeros(view.rows(), view.columns());
    for (size_t at = 0; at < copy.values.size(); at++)
        copy.values[at] = view(at / copy.columns, at % copy.columns);
    return copy;
}

// Calls a C function that takes a matrix with a true class, and perhaps a weight, for each row.
template <class T, class Function>
T judged(Function function, const std::string &name, MatrixView<const double> view,
         Span<const size_t> classes, Span<const double> weights) {
    require(classes.size() == view.rows(), "there must be a class for each row");
    require(weights.size() == view.rows() || weights.size() == 0,
            "there must be a weight for each row, or none");
    return get<T>(function, c_str(name), copied(view).values.data(), view.rows(), view.columns(),
                  classes.data(), weights.size() ? weights.data() : nullptr);
}

template <class Handle, void (*free_handle)(Handle *)>
class Owner {
public:
    // Takes over a handle from the C API.
    explicit Owner(Handle *handle) noexcept : handle_(handle) {}

    // For the C API. NULL after a move.
    const Handle *get() const noexcept { return handle_.get(); }
    Handle *get() noexcept { return handle_.get(); }

protected:
    template <class Function, class... Arguments>
    static Handle *make(Function function, Arguments... arguments) {
        return detail::get<Handle *>(function, arguments...);
    }

private:
    struct Free {
        void operator()(Handle *handle) const noexcept { free_handle(handle); }
    };
    std::unique_ptr<Handle, Free> handle_;
};

}  // namespace detail

// --- The option table, and data ------------------------------------------------------------------

inline std::string version() { return mercer_version(); }
inline std::vector<std::string> machine_names() { return detail::texts(mercer_machine_names); }
inline std::string machine_task(const std::string &machine) {
    return *detail::text(mercer_machine_task, detail::c_str(machine));
}
inline std::vector<std::string> option_names() {
    return detail::texts(mercer_option_names, nullptr);
}
inline std::vector<std::string> option_names(const std::string &machine) {
    return detail::texts(mercer_option_names, detail::c_str(machine));
}
inline std::vector<std::string> option_describe(const std::string &name, const std::string &field) {
    return detail::texts(mercer_option_describe, detail::c_str(name), detail::c_str(field));
}

// One example a row. Like a std::string_view it borrows its values, which must outlive it.
class Data : public detail::Owner<mercer_data, mercer_data_free> {
public:
    using Owner::Owner;

    template <class M,
              std::enable_if_t<std::is_convertible_v<const M &, MatrixView<const double>>, int> = 0>
    Data(const M &matrix) : Owner(dense<double>(mercer_data_view_dense_f64, matrix)) {}
    template <class M,
              std::enable_if_t<std::is_convertible_v<const M &, MatrixView<const float>>, int> = 0>
    Data(const M &matrix) : Owner(dense<float>(mercer_data_view_dense_f32, matrix)) {}

    // Row after row.
    Data(Span<const double> values, size_t rows, size_t columns)
        : Data(MatrixView(values, rows, columns)) {}
    Data(Span<const float> values, size_t rows, size_t columns)
        : Data(MatrixView(values, rows, columns)) {}

    static Data csr(size_t columns, Span<const int32_t> offsets, Span<const int32_t> indices,
                    Span<const double> values) {
        return sparse(mercer_data_view_csr_i32, lines(offsets), columns, offsets, indices, values);
    }
    static Data csr(size_t columns, Span<const int64_t> offsets, Span<const int64_t> indices,
                    Span<const double> values) {
        return sparse(mercer_data_view_csr_i64, lines(offsets), columns, offsets, indices, values);
    }
    static Data csc(size_t rows, Span<const int32_t> offsets, Span<const int32_t> indices,
                    Span<const double> values) {
        return sparse(mercer_data_view_csc_i32, rows, lines(offsets), offsets, indices, values);
    }
    static Data csc(size_t rows, Span<const int64_t> offsets, Span<const int64_t> indices,
                    Span<const double> values) {
        return sparse(mercer_data_view_csc_i64, rows, lines(offsets), offsets, indices, values);
    }

    static Data object_range(size_t first, size_t count) {
        return Data(make(mercer_data_object_range, first, count));
    }
    static Data object_list(Span<const size_t> numbers) {
        return Data(make(mercer_data_object_list, numbers.data(), numbers.size()));
    }

    size_t rows() const { return detail::get<size_t>(mercer_data_rows, get()); }
    size_t columns() const { return detail::get<size_t>(mercer_data_columns, get()); }

    Data &set_weights(Span<const double> weights) {
        detail::check(mercer_data_set_weights(get(), weights.data(), weights.size()));
        return *this;
    }
    Data &set_groups(Span<const int64_t> groups) {
        detail::check(mercer_data_set_groups(get(), groups.data(), groups.size()));
        return *this;
    }
    Data &set_class_names(const std::vector<std::string> &names) {
        std::vector<const char *> pointers(names.size());
        std::transform(names.begin(), names.end(), pointers.begin(), detail::c_str);
        detail::check(mercer_data_set_class_names(get(), pointers.data(), pointers.size()));
        return *this;
    }

private:
    template <class T, class Function>
    static mercer_data *dense(Function function, MatrixView<const T> x) {
        return make(function, x.data(), x.rows(), x.columns(), x.row_stride(), x.column_stride());
    }

    template <class Index>
    static size_t lines(Span<Index> offsets) {
        detail::require(offsets.size() > 0, "there must be at least one offset");
        return offsets.size() - 1;
    }

    template <class Function, class Index>
    static Data sparse(Function function, size_t rows, size_t columns, Span<Index> offsets,
                       Span<Index> indices, Span<const double> values) {
        detail::require(indices.size() == values.size(), "there must be an index for each value");
        return Data(make(function, offsets.data(), indices.data(), values.data(), rows, columns,
                         values.size(), 0));
    }
};

// --- Kernels -------------------------------------------------------------------------------------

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

// --- Fitting and predicting ----------------------------------------------------------------------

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

    // So that `auto params = Params("c-svc").set("C", 10);` works.
    template <class Value>
    Params set(const std::string &name, const Value &value) && {
        return std::move(set(name, value));
    }
    Params set_kernel(const Kernel &kernel) && { return std::move(set_kernel(kernel)); }
    Params set_class_weight(double label, double weight) && {
        return std::move(set_class_weight(label, weight));
    }

    std::optional<std::string> option(const std::string &name) const {
        return detail::text(mercer_params_get, get(), detail::c_str(name));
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

    void save(const std::string &path) const {
        detail::check(mercer_model_save(get(), detail::c_str(path)));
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

    size_t columns() const { return detail::get<size_t>(mercer_model_columns, get()); }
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

// An unsupervised machine takes no labels.
inline Model fit(const Params &params, const Data &data, Span<const double> labels = {},
                 const Observer &observer = {}) {
    return detail::observed<Model>(observer, mercer_fit_observed, params.get(), data.get(),
                                   labels.data(), labels.size());
}

// Scores single rows for one thread, and allocates nothing to do so.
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

// --- Calibration ---------------------------------------------------------------------------------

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

// --- Cross-validation and tuning -----------------------------------------------------------------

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

// --- Learning theory -----------------------------------------------------------------------------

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

#endif
