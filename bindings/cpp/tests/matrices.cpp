// Eigen's and Armadillo's own types, in any memory order.

#include "check.hpp"

#define ARMA_DONT_USE_WRAPPER
#include <Eigen/Core>
#include <armadillo>

using namespace mercer;

static bool fits(const Data &x, Span<const double> y) {
    return near(fit(linear(), x, y).scores(x).values, scores);
}

static void eigen() {
    const Eigen::MatrixXd table{{9, 9, 9}, {-1, 2, 0}, {0, 1, 0}, {2, 1, 1}, {3, 0, 1}};
    const Eigen::MatrixXd x = table.block(1, 0, 4, 2), wide = x.transpose();
    const Eigen::VectorXd y = table.col(2).tail(4);
    CHECK(fits(x, y));
    CHECK(fits(table.block(1, 0, 4, 2), table.col(2).tail(4)));
    CHECK(fits(wide.transpose(), y));
    CHECK(fits(Eigen::Matrix<float, 4, 2, Eigen::RowMajor>(x.cast<float>()), y));

    Predictor predictor(fit(linear(), x, y));
    CHECK(predictor.predict(wide.col(3)) == 1);
    FAILS(INVALID_ARGUMENT, "not contiguous", predictor.predict(x.row(3)));
}

static void armadillo() {
    const arma::mat x = {{-1, 2}, {0, 1}, {2, 1}, {3, 0}}, wide = x.t();
    const arma::vec y = {0, 0, 1, 1};
    CHECK(fits(x, y));
    CHECK(fits(arma::conv_to<arma::fmat>::from(x), y));
    CHECK(fits(MatrixView<const double>(wide).transposed(), y));
    CHECK(Predictor(fit(linear(), x, y)).predict(arma::rowvec{3, 0}) == 1);
}

int main() {
    eigen();
    armadillo();
}
