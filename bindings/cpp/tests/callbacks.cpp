// Lambdas as kernels and observers, and the exceptions that they throw.

#include "check.hpp"

#include <chrono>
#include <numeric>
#include <thread>

using namespace mercer;
using namespace std::chrono_literals;
using Row = Span<const double>;
using Block = MatrixView<const double>;

static double dot(Row x, Row z) { return std::inner_product(x.begin(), x.end(), z.begin(), 0.0); }
static double dot_of_rows(size_t i, size_t j) {
    return rows(i, 0) * rows(j, 0) + rows(i, 1) * rows(j, 1);
}

static bool fits(const Kernel &kernel, const Data &data) {
    Model loaded = Model::from_bytes(fit(linear().set_kernel(kernel), data, labels).to_bytes());
    return loaded.needs_kernel() && near(loaded.with_kernel(kernel).scores(data).values, scores);
}

static void every_form_gives_the_same_model() {
    CHECK(fits(Kernel::over_row_pairs(dot), rows));
    CHECK(fits(Kernel::over_object_pairs(dot_of_rows), Data::object_range(0, 4)));
    CHECK(fits(Kernel::outer([](Row x) { return x[0]; }), rows));
    CHECK(fits(Kernel::linear().on_features(1, [](Row x, Span<double> phi) { phi[0] = x[0]; }),
               rows));
    auto over_rows = [](Block x, Block z, MatrixView<double> out) {
        for (size_t i = 0; i < x.rows(); i++) {
            for (size_t j = 0; j < z.rows(); j++) out(i, j) = x(i, 0) * z(j, 0) + x(i, 1) * z(j, 1);
        }
    };
    CHECK(fits(Kernel::over_rows(over_rows), rows));
    auto over_objects = [](Span<const size_t> left, Span<const size_t> right,
                           MatrixView<double> out) {
        for (size_t i = 0; i < left.size(); i++) {
            for (size_t j = 0; j < right.size(); j++) out(i, j) = dot_of_rows(left[i], right[j]);
        }
    };
    CHECK(fits(Kernel::over_objects(over_objects), Data::object_list({0, 1, 2, 3})));
}

static void strings_need_no_callback() {
    const std::vector<std::string> words = {"banana", "cabana", "Füße", "süße"};
    const std::vector<double> classes = {0, 0, 1, 1}, sizes = {6, 6, 4, 4};
    const Kernel spectrum("spectrum(length=2)");
    const Data alone = Data::from_strings(words);
    const Model model = fit(Params("c-svc").set_kernel(spectrum), alone, classes);
    CHECK(spectrum.takes_strings() && Model::from_bytes(model.to_bytes()).predict(alone) == classes);
    CHECK(model.support_strings()[0] == words[model.support_indices()[0]]);
    CHECK(Predictor(model).predict("grüße") == 1 && !model.string_column());
    CHECK(model.with_string_column("word").string_column() == "word");

    Table table;
    table.add_strings("word", words).add_numbers("size", sizes);
    const Model both = fit(Params("c-svc").set("kernel", "spectrum + rbf"), table, classes);
    CHECK(both.predict(Data(sizes, 4, 1).set_strings(words)) == classes);
    CHECK(Predictor(both).predict(words[0], std::vector<double>{6}) == 0);
}

static void a_callable_lives_as_long_as_its_last_user() {
    auto alive = std::make_shared<int>();
    std::optional<Predictor> predictor;
    {
        auto move_only = [alive, one = std::make_unique<double>(1)](size_t i, size_t j) {
            return *one * dot_of_rows(i, j);
        };
        auto params = linear().set_kernel(Kernel::over_object_pairs(std::move(move_only)));
        predictor.emplace(fit(params, Data::object_range(0, 4), labels));
    }
    CHECK(alive.use_count() == 2 && predictor->predict(size_t{3}) == 1);
    predictor.reset();
    CHECK(alive.use_count() == 1);
}

struct Mine {
    size_t number;
    std::shared_ptr<int> alive;
};

static bool throws_mine(size_t number, const std::function<void()> &call) {
    try {
        call();
    } catch (const Mine &mine) {
        return mine.number == number;
    }
    return false;
}

// Threads share a kernel that throws only on workers, and each must get its own call's exception.
static void exceptions_cross_threads() {
    constexpr size_t size = 4000;
    static thread_local bool is_caller = false;
    auto alive = std::make_shared<int>();
    {
        auto throwing = [alive](size_t i, size_t j) {
            if (!is_caller) throw Mine{i / size, alive};
            if (i == j) std::this_thread::yield();  // To the workers.
            return i == j ? 1.0 : 0.0;
        };
        const auto params = Params("c-svc")
                                .set("threads", 3)
                                .set_kernel(Kernel::over_object_pairs(throwing, Threading::any));
        Numbers y(size);
        for (size_t row = 0; row < size; row++) y[row] = static_cast<double>(row % 3);
        std::vector<std::thread> callers;
        for (size_t number = 0; number < 3; number++) {
            callers.emplace_back([&, number] {
                is_caller = true;
                CHECK(throws_mine(
                    number, [&] { fit(params, Data::object_range(number * size, size), y); }));
            });
        }
        for (auto &caller : callers) caller.join();
    }
    CHECK(alive.use_count() == 1);
}

static void exceptions_come_out_unchanged() {
    bool throwing = false;
    auto params = linear().set_kernel(Kernel::over_row_pairs(
        [&](Row x, Row z) { return throwing ? throw Mine{7, {}} : dot(x, z); }));
    const Model model = fit(params, rows, labels);
    throwing = true;
    CHECK(throws_mine(7, [&] { fit(params, rows, labels); }));
    CHECK(throws_mine(7, [&] { model.predict(rows); }));
    CHECK(throws_mine(7, [&] { Predictor(model).predict(Numbers{1, 2}); }));
    FAILS(INVALID_OPTION, "unknown option", params.set("colour", 1));
    throwing = false;
    CHECK(model.predict(rows) == labels);
}

static void an_observer_can_stop_a_fit() {
    bool slow = false;
    auto params = linear().set_kernel(Kernel::over_row_pairs([&](Row x, Row z) {
        if (std::exchange(slow, false)) std::this_thread::sleep_for(110ms);
        return dot(x, z);
    }));
    auto observed = [&](const Observer &observer) {
        slow = true;
        return fit(params, rows, labels, observer);
    };
    double seconds = 0;
    CHECK(observed([&](const Progress &progress) {
              return seconds = progress.seconds, true;
          }).converged());
    CHECK(seconds >= 0.1);
    FAILS(CANCELLED, "cancelled", observed([](const Progress &) { return false; }));
    CHECK(throws_mine(8, [&] { observed([](const Progress &) -> bool { throw Mine{8, {}}; }); }));
}

static void an_observer_can_stop_the_other_machines() {
    std::vector<double> x(50000), y(x.size());
    for (size_t i = 0; i < x.size(); i++) x[i] = std::sin(i), y[i] = i % 2;
    const Data data(x, x.size(), 1);
    for (const std::string machine : {"kernel-pca", "kernel-lda", "perceptron", "density"}) {
        auto params = Params(machine).set("threads", 1).set("cache-mb", 1);
        if (machine == "kernel-lda") params.set("basis", 1000);
        const auto given = machine_task(machine) == "classification" ? y : std::vector<double>();
        FAILS(CANCELLED, "cancelled",
              fit(params, data, given, [](const Progress &now) { return now.fraction >= 1; }));
    }
}

int main() {
    every_form_gives_the_same_model();
    strings_need_no_callback();
    a_callable_lives_as_long_as_its_last_user();
    exceptions_come_out_unchanged();
    exceptions_cross_threads();
    an_observer_can_stop_a_fit();
    an_observer_can_stop_the_other_machines();
}
