// Fits a classifier, predicts with it, and saves it as classifier.model.
//
//     c++ -std=c++17 classify.cpp $(pkg-config --cflags --libs mercer) -o classify

#include <iostream>
#include <mercer.hpp>

int main() try {
    const std::vector<double> values = {
        0.0, 0.0,  0.5, 0.2,  0.1, 0.6,
        3.0, 0.0,  3.4, 0.5,  2.7, 0.3,
        1.5, 3.0,  1.2, 2.6,  1.9, 3.3,
    };
    const std::vector<double> y = {1, 1, 1, 2, 2, 2, 3, 3, 3};
    const mercer::Data x(values, 9, 2);

    const mercer::Model model = mercer::fit(mercer::Params("c-svc").set("C", 10), x, y);
    model.save("classifier.model");

    const std::vector<double> predicted = model.predict(x);
    size_t correct = 0;
    for (size_t row = 0; row < y.size(); row++) correct += predicted[row] == y[row];
    std::cout << correct << " of " << y.size() << " correct\n";
} catch (const mercer::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
