//! How well predictions match the truth.

use mercer::internal::libsvm::Digits;

/// Running totals. The moments are about the running means, so a shift costs them no digits.
#[derive(Default)]
pub struct Metrics {
    pub rows: usize,
    pub correct: usize,
    squared_error: f64,
    means: [f64; 2],
    squares: [f64; 2],
    products: f64,
}

impl Metrics {
    pub fn add(&mut self, guess: f64, truth: f64) {
        self.rows += 1;
        self.correct += usize::from(guess == truth);
        self.squared_error += (guess - truth).powi(2);
        let guess_step = guess - self.means[0];
        for (side, value) in [guess, truth].into_iter().enumerate() {
            let step = value - self.means[side];
            self.means[side] += step / self.rows as f64;
            self.squares[side] += step * (value - self.means[side]);
        }
        self.products += guess_step * (truth - self.means[1]);
    }

    /// In per cent.
    pub fn accuracy(&self) -> String {
        Digits::SHORT.text(100.0 * self.correct as f64 / self.rows as f64)
    }

    /// The mean squared error, and the squared correlation.
    pub fn regression(&self) -> [String; 2] {
        let correlation = self.products.powi(2) / (self.squares[0] * self.squares[1]);
        [self.squared_error / self.rows as f64, correlation]
            .map(|figure| Digits::SHORT.text(figure))
    }
}
