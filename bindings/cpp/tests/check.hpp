// What the C++ tests share: assertions, and a small problem.

#ifndef CHECK_HPP
#define CHECK_HPP

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <mercer.hpp>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// The expression throws the mercer::Error with MERCER_ERROR_`error`, whose message contains `words`.
#define FAILS(error, words, ...) CHECK(fails(MERCER_ERROR_##error, words, [&] { __VA_ARGS__; }))

using Numbers = std::vector<double>;

inline void check(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    std::cerr << file << ':' << line << ": failed: " << what << '\n';
    std::exit(1);
}

inline bool fails(mercer_status status, const std::string &words,
                  const std::function<void()> &call) {
    try {
        call();
    } catch (const mercer::Error &error) {
        return error.status() == status &&
               std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

inline bool near(const Numbers &a, const Numbers &b, double tolerance = 1e-6) {
    auto close = [&](double x, double y) { return std::abs(x - y) <= tolerance; };
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), close);
}

// With a linear kernel the optimum is f(x) = x[0] - 1, which rests on the second and third rows.
inline const mercer::Matrix rows = {4, 2, {-1, 2, 0, 1, 2, 1, 3, 0}};
inline const Numbers labels = {0, 0, 1, 1}, scores = {-2, -1, 1, 2};

inline mercer::Params linear() {
    return mercer::Params("c-svc").set("kernel", "linear").set("tolerance", 1e-9);
}

#endif
