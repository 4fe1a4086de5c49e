//! The exact optimum of one row's variables in an all-in-one machine.
//!
//! With `h = k(x, x)`, every new variable is `clip(u_v − κt)`, where `u_v` is known and t is their new
//! sum. So the whole step is the root of one piecewise-linear function of t.

use crate::solver::joint::problem::Loss;

/// Moves `alphas` to their optimum. They include all the positive variables of a row with this `cost`,
/// among `classes`. Returns the part of the cost that Crammer–Singer leaves unspent, and overwrites
/// `gradients`.
pub fn optimise(
    loss: Loss,
    classes: usize,
    alphas: &mut [f64],
    gradients: &mut [f64],
    cost: f64,
    curvature: f64,
) -> f64 {
    // Overstating the curvature only shortens the step, and keeps it finite if the kernel's is 0 or less.
    let reach = 1.0 / curvature.max(1e-6 / cost);
    let sum: f64 = alphas.iter().sum();
    let coupling = if loss == Loss::LeeLinWahba { -1.0 / classes as f64 } else { 1.0 };
    let aims = gradients;
    aims.iter_mut()
        .zip(&*alphas)
        .for_each(|(aim, alpha)| *aim = alpha + coupling * sum + *aim * reach);

    let is_simplex = loss == Loss::CrammerSinger;
    let cap = if is_simplex { f64::INFINITY } else { cost };
    let most = if is_simplex {
        aims.iter().copied().fold(0.0, f64::max)
    } else {
        cost * alphas.len() as f64
    };
    let mut t = root(
        aims,
        cap,
        coupling,
        |free, fixed| fixed / (1.0 + coupling * free),
        sum.min(most),
        [0.0, most],
    );
    let is_tight = is_simplex && t >= cost;
    if is_tight {
        // Measuring from the largest aim keeps the variables precise when the aims are far above the cost.
        aims.iter_mut().for_each(|aim| *aim -= most);
        t = root(aims, cap, 1.0, |free, fixed| (fixed - cost) / free, -cost, [-cost, 0.0]);
    }
    alphas
        .iter_mut()
        .zip(&*aims)
        .for_each(|(alpha, aim)| *alpha = (aim - coupling * t).max(0.0).min(cap));
    if is_simplex && !is_tight { (cost - alphas.iter().sum::<f64>()).max(0.0) } else { 0.0 }
}

/// Newton's method, kept within `bracket`. Near t, the variables sum to `fixed − κt · free`, and
/// `solve(free, fixed)` is the root if that holds there too.
fn root(
    aims: &[f64],
    cap: f64,
    coupling: f64,
    solve: impl Fn(f64, f64) -> f64,
    mut t: f64,
    mut bracket: [f64; 2],
) -> f64 {
    for _ in 0..100 {
        let (mut free, mut fixed) = (0.0, 0.0);
        for &aim in aims {
            let alpha = aim - coupling * t;
            free += f64::from(alpha > 0.0 && alpha < cap);
            fixed += if alpha >= cap {
                cap
            } else if alpha > 0.0 {
                aim
            } else {
                0.0
            };
        }
        let next = solve(free, fixed);
        if (next - t).abs() <= 4.0 * f64::EPSILON * t.abs() {
            return next;
        }
        bracket[usize::from(next < t)] = t;
        let is_new = (bracket[0]..=bracket[1]).contains(&next)
            && (next > bracket[0] && next < bracket[1] || next == 0.0);
        t = if is_new { next } else { bracket[0].midpoint(bracket[1]) };
    }
    t
}
