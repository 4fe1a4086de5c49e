//! The metrics that need only to know how often each class is right.

use crate::selection::metrics::Metric;

/// The weight of one class's rows, of those predicted as it, and of those that are both.
#[derive(Clone, Copy, Default)]
pub struct ClassTotals {
    pub actual: f64,
    pub predicted: f64,
    pub right: f64,
}

/// `metric`, given each class's `totals` and the cost of a wrong label for each of its rows. F1 is that of
/// the `positive` class if there is one. Rows of no known class may follow as one more total.
pub fn score(
    metric: Metric,
    totals: &[ClassTotals],
    costs: &[f64],
    positive: Option<usize>,
) -> f64 {
    let (known, weight) = (&totals[..costs.len()], totals.iter().map(|c| c.actual).sum::<f64>());
    match metric {
        Metric::Accuracy => known.iter().map(|c| c.right).sum::<f64>() / weight,
        Metric::BalancedAccuracy => mean_defined(known.iter().map(|c| c.right / c.actual)),
        Metric::F1 => {
            let judged = positive.map_or(known, |class| &known[class..=class]);
            mean_defined(judged.iter().map(|c| 2.0 * c.right / (c.actual + c.predicted)))
        }
        Metric::Mcc => correlation(totals, weight),
        Metric::Cost => {
            let costs = costs.iter().chain(&[1.0]);
            totals.iter().zip(costs).map(|(c, cost)| cost * (c.actual - c.right)).sum::<f64>()
                / weight
        }
        _ => f64::NAN,
    }
}

/// The mean of those `values` that are not NaN.
pub fn mean_defined(values: impl Iterator<Item = f64>) -> f64 {
    let defined = values.filter(|value| !value.is_nan());
    let (sum, count) = defined.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Matthews' coefficient. As is usual, it is 0 if the labels or the predictions are all the same.
fn correlation(totals: &[ClassTotals], weight: f64) -> f64 {
    let varies =
        |part: fn(&ClassTotals) -> f64| totals.iter().filter(|c| part(c) > 0.0).count() > 1;
    if !(varies(|c| c.actual) && varies(|c| c.predicted)) {
        return 0.0;
    }
    let [mut covariance, mut actual, mut predicted] = [0.0; 3];
    for [a, p, right] in totals.iter().map(|c| [c.actual, c.predicted, c.right].map(|x| x / weight))
    {
        covariance += right - a * p;
        actual += a * (1.0 - a);
        predicted += p * (1.0 - p);
    }
    covariance / (actual * predicted).sqrt()
}
