//! Which all-in-one machines reach the Bayes risk? This prints the table of `docs/consistency.md`.
//!
//! ```sh
//! cargo run --example consistency
//! ```
//!
//! x is uniform on {0, 1, 2}, and there are three classes. Equal rows merge into weights, so nine rows
//! stand for a sample of any size.

use mercer::{Data, Examples, Machine, Params, Result};
use ndarray::{Array2, ArrayView1};

/// P(y | x), with a row for each x.
type Distribution = [[f64; 3]; 3];

/// In the first, some class has a probability above ½ at every x. In the second, none has.
const DISTRIBUTIONS: [Distribution; 2] = [
    [[0.2, 0.2, 0.6], [0.2, 0.6, 0.2], [0.15, 0.25, 0.6]],
    [[0.2, 0.35, 0.45], [0.2, 0.45, 0.35], [0.25, 0.3, 0.45]],
];

const MACHINES: [Machine; 3] =
    [Machine::CrammerSinger, Machine::WestonWatkins, Machine::LeeLinWahba];

/// Scores that are this close are equal at the optimum, and differ only by the solver's tolerance.
const TIE: f64 = 1e-6;

fn main() -> Result<()> {
    println!("{}", table()?);
    Ok(())
}

/// The risks, as a Markdown table.
pub fn table() -> Result<String> {
    let mut lines = vec![
        "| P(y given x), for x = 0; 1; 2 | Rows | Bayes risk | `crammer-singer` | `weston-watkins` | `lee-lin-wahba` |".to_owned(),
        "|---|---|---|---|---|---|".to_owned(),
    ];
    for distribution in &DISTRIBUTIONS {
        let name = distribution.map(|at_x| at_x.map(|p| p.to_string()).join(" ")).join("; ");
        let bayes = risk(distribution, |x| first_best(distribution[x][..].into()));
        for rows in [1e5, 1e7, 1e9] {
            let mut line = format!("| {name} | {rows:e} | {bayes:.3} |");
            for machine in MACHINES {
                line += &format!(" {} |", cell(machine, distribution, rows)?);
            }
            lines.push(line);
        }
    }
    Ok(lines.join("\n"))
}

/// The risk of `machine` after so many `rows`, and whether its fit warned.
fn cell(machine: Machine, distribution: &Distribution, rows: f64) -> Result<String> {
    let data = Data::dense(Array2::from_shape_fn((9, 1), |(row, _)| (row / 3) as f64))?;
    let labels = [0.0, 1.0, 2.0].repeat(3);
    let weights: Vec<f64> = distribution.as_flattened().iter().map(|p| p * rows / 3.0).collect();
    let examples = Examples::labelled(&data, &labels).weights(&weights);

    // The schedule C' = 1 · n^½.
    let params = Params::new(machine).gamma(1.0)?.tolerance(1e-9)?;
    let model = params.fit_scheduled(examples, 1.0, 0.5, None)?;
    assert!(model.report().converged);

    let scores = model.scores(&data)?;
    let risk = risk(distribution, |x| first_best(scores.row(3 * x)));
    let has_warned = !model.report().warnings.is_empty();
    Ok(format!("{risk:.3}{}", if has_warned { " (warns)" } else { "" }))
}

/// The chance that a new row's class is not the one that `rule` gives its x.
fn risk(distribution: &Distribution, rule: impl Fn(usize) -> usize) -> f64 {
    (0..3).map(|x| 1.0 - distribution[x][rule(x)]).sum::<f64>() / 3.0
}

/// The class with the best score. A tie goes to the first.
fn first_best(scores: ArrayView1<'_, f64>) -> usize {
    (1..scores.len())
        .fold(0, |best, class| if scores[class] > scores[best] + TIE { class } else { best })
}
