#include <mercer.hpp>

int main() {
    const std::vector<double> values = {0, 0, 0, 1, 1, 0, 1, 1}, y = {0, 1, 1, 0};
    const mercer::Data x(values, 4, 2);
    const mercer::Model model = mercer::fit(mercer::Params("c-svc").set("C", 10), x, y);
    return model.predict(x) == y ? 0 : 1;
}
