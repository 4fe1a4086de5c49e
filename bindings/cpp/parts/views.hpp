// --- Errors, views and constants -----------------------------------------------------------------

namespace mercer {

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
    projections = MERCER_OUTPUT_PROJECTIONS,
    densities = MERCER_OUTPUT_DENSITIES,
    log_densities = MERCER_OUTPUT_LOG_DENSITIES,
    intervals = MERCER_OUTPUT_INTERVALS,
};

}  // namespace mercer
