// --- The option table, and data ------------------------------------------------------------------

namespace mercer {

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

// Named columns of numbers, categories and strings. NaN and an empty category are missing cells.
class Table : public detail::Owner<mercer_table, mercer_table_free> {
public:
    using Owner::Owner;

    Table() : Owner(make(mercer_table_new)) {}

    Table &add_numbers(const std::string &name, Span<const double> cells) {
        detail::check(
            mercer_table_add_numbers(get(), detail::c_str(name), cells.data(), cells.size()));
        return *this;
    }
    Table &add_categories(const std::string &name, const std::vector<std::string> &cells) {
        const auto pointers = detail::c_strs(cells);
        detail::check(mercer_table_add_categories(get(), detail::c_str(name), pointers.data(),
                                                  pointers.size()));
        return *this;
    }
    // The one column that a string kernel sees.
    Table &add_strings(const std::string &name, const std::vector<std::string> &cells) {
        const auto pointers = detail::c_strs(cells);
        detail::check(
            mercer_table_add_strings(get(), detail::c_str(name), pointers.data(), pointers.size()));
        return *this;
    }
};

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

    // A table is copied. A model finds its columns there by their names and levels.
    Data(const Table &table) : Owner(make(mercer_data_from_table, table.get())) {}

    // NaN is a missing cell, for a fit or a model with the option "impute".
    static Data dense_with_missing(MatrixView<const double> matrix) {
        return Data(dense<double>(mercer_data_view_dense_f64_with_missing, matrix));
    }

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

    // These have names of their own, as a braced list of values would suit either precision.
    static Data csr_f32(size_t columns, Span<const int32_t> offsets, Span<const int32_t> indices,
                        Span<const float> values) {
        return sparse(mercer_data_view_csr_i32_f32, lines(offsets), columns, offsets, indices,
                      values);
    }
    static Data csr_f32(size_t columns, Span<const int64_t> offsets, Span<const int64_t> indices,
                        Span<const float> values) {
        return sparse(mercer_data_view_csr_i64_f32, lines(offsets), columns, offsets, indices,
                      values);
    }
    static Data csc_f32(size_t rows, Span<const int32_t> offsets, Span<const int32_t> indices,
                        Span<const float> values) {
        return sparse(mercer_data_view_csc_i32_f32, rows, lines(offsets), offsets, indices,
                      values);
    }
    static Data csc_f32(size_t rows, Span<const int64_t> offsets, Span<const int64_t> indices,
                        Span<const float> values) {
        return sparse(mercer_data_view_csc_i64_f32, rows, lines(offsets), offsets, indices,
                      values);
    }

    // Rows that are each a string, for a string kernel. They are copied.
    static Data from_strings(const std::vector<std::string> &strings) {
        const auto pointers = detail::c_strs(strings);
        return Data(make(mercer_data_from_strings, pointers.data(), pointers.size()));
    }

    static Data object_range(size_t first, size_t count) {
        return Data(make(mercer_data_object_range, first, count));
    }
    static Data object_list(Span<const size_t> numbers) {
        return Data(make(mercer_data_object_list, numbers.data(), numbers.size()));
    }

    size_t rows() const { return detail::get<size_t>(mercer_data_rows, get()); }
    size_t columns() const { return detail::get<size_t>(mercer_data_columns, get()); }
    // That of all the entries together, with a sparse matrix's zeros among them.
    double variance() const { return detail::get<double>(mercer_data_variance, get()); }

    // Gives each row a string beside its numbers.
    Data &set_strings(const std::vector<std::string> &strings) {
        const auto pointers = detail::c_strs(strings);
        detail::check(mercer_data_set_strings(get(), pointers.data(), pointers.size()));
        return *this;
    }
    Data &set_weights(Span<const double> weights) {
        detail::check(mercer_data_set_weights(get(), weights.data(), weights.size()));
        return *this;
    }
    Data &set_groups(Span<const int64_t> groups) {
        detail::check(mercer_data_set_groups(get(), groups.data(), groups.size()));
        return *this;
    }
    Data &set_class_names(const std::vector<std::string> &names) {
        const auto pointers = detail::c_strs(names);
        detail::check(mercer_data_set_class_names(get(), pointers.data(), pointers.size()));
        return *this;
    }
    // Each row then has a label for each of these, row after row.
    Data &set_target_names(const std::vector<std::string> &names) {
        const auto pointers = detail::c_strs(names);
        detail::check(mercer_data_set_target_names(get(), pointers.data(), pointers.size()));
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

    template <class Function, class Index, class Value>
    static Data sparse(Function function, size_t rows, size_t columns, Span<Index> offsets,
                       Span<Index> indices, Span<Value> values) {
        detail::require(indices.size() == values.size(), "there must be an index for each value");
        return Data(make(function, offsets.data(), indices.data(), values.data(), rows, columns,
                         values.size(), 0));
    }
};

}  // namespace mercer
