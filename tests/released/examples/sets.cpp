// Tells sweet recipes from savoury ones, with a lambda as a kernel over sets of ingredients.

#include <iostream>
#include <mercer.hpp>
#include <set>

int main() try {
    // Mercer sees only positions in this list: six recipes to learn from, and then two new ones.
    const std::vector<std::set<std::string>> recipes = {
        {"flour", "sugar", "butter", "egg"}, {"cream", "sugar", "vanilla"}, {"cocoa", "egg", "sugar"},
        {"flour", "cheese", "tomato"},       {"egg", "onion", "cheese"},    {"rice", "onion", "butter"},
        {"cream", "cocoa", "vanilla"},       {"rice", "tomato", "onion"},
    };
    const std::vector<double> is_sweet = {1, 1, 1, 0, 0, 0};

    const auto shared = [&](size_t i, size_t j) {
        const auto in_other = [&](const std::string &item) { return recipes[j].count(item) > 0; };
        return static_cast<double>(std::count_if(recipes[i].begin(), recipes[i].end(), in_other));
    };
    const auto kernel = mercer::Kernel::over_object_pairs(shared, mercer::Threading::any).normalized();
    const auto params = mercer::Params("c-svc").set_kernel(kernel + 0.5 * kernel * kernel);
    const auto model = mercer::fit(params, mercer::Data::object_range(0, 6), is_sweet);

    for (double label : model.predict(mercer::Data::object_range(6, 2))) {
        std::cout << (label == 1 ? "sweet" : "savoury") << '\n';
    }
} catch (const mercer::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
