// --- Crossing the C API --------------------------------------------------------------------------

namespace mercer {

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

inline std::vector<const char *> c_strs(const std::vector<std::string> &texts) {
    std::vector<const char *> pointers(texts.size());
    std::transform(texts.begin(), texts.end(), pointers.begin(), c_str);
    return pointers;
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

}  // namespace mercer
