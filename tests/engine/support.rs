//! Data sets, and shorthand for fitting and comparing.

use mercer::{Data, Examples, Machine, Model, Params, Result};
use ndarray::{Array2, Axis, ShapeBuilder};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Rows with a label and a weight each.
#[derive(Clone)]
pub struct Set {
    pub x: Array2<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Set {
    pub fn new(x: Array2<f64>, y: &[f64]) -> Self {
        Self { x, y: y.to_vec(), weights: vec![1.0; y.len()] }
    }

    /// One column.
    pub fn line(x: &[f64], y: &[f64]) -> Self {
        Self::new(column(x), y)
    }

    /// Overlapping classes of unequal size, labelled 0, 1, …. Every value is exact in f32.
    pub fn blobs(rows: usize, columns: usize, classes: usize, seed: u64) -> Self {
        let mut rng = rng(seed);
        let spread = 1.5 / (columns as f64).sqrt();
        let centres = Array2::from_shape_fn((classes, columns), |_| spread * normal(&mut rng));
        let class = |row: usize| row % (2 * classes + 1) % classes;
        let value = |(row, j)| f64::from((centres[[class(row), j]] + normal(&mut rng)) as f32);
        let y: Vec<f64> = (0..rows).map(|row| class(row) as f64).collect();
        Self::new(Array2::from_shape_fn((rows, columns), value), &y)
    }

    /// One of the oracle's files.
    pub fn read(name: &str) -> Self {
        let text = oracle_file(name);
        let number = |token: &str| token.rsplit(':').next().unwrap().parse::<f64>().unwrap();
        let rows: Vec<Vec<f64>> =
            text.lines().map(|line| line.split_whitespace().map(number).collect()).collect();
        let x = Array2::from_shape_fn((rows.len(), rows[0].len() - 1), |(i, j)| rows[i][j + 1]);
        Self::new(x, &rows.iter().map(|row| row[0]).collect::<Vec<_>>())
    }

    /// With all but about `share` of the values made 0.
    pub fn thinned(mut self, share: f64) -> Self {
        let mut rng = rng(1);
        self.x.mapv_inplace(|value| if rng.random_bool(share) { value } else { 0.0 });
        self
    }

    /// With these weights, repeated for as long as there are rows.
    pub fn weighted(self, cycle: &[f64]) -> Self {
        Self { weights: cycle.iter().copied().cycle().take(self.y.len()).collect(), ..self }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self { x: self.x.select(Axis(0), rows), y: pick(&self.y), weights: pick(&self.weights) }
    }

    pub fn data(&self) -> Data<'_> {
        Data::dense(self.x.view()).unwrap()
    }

    /// These labels and weights, on `data`.
    pub fn examples<'a>(&'a self, machine: Machine, data: &'a Data<'a>) -> Examples<'a> {
        match machine.is_supervised() {
            true => Examples::labelled(data, &self.y).weights(&self.weights),
            false => Examples::unlabelled(data).weights(&self.weights),
        }
    }

    pub fn fit_on(&self, params: &Params, data: &Data<'_>) -> Result<Model> {
        params.fit(self.examples(params.machine(), data))
    }

    /// Fits the machine and options of `spec`; see [`params`].
    pub fn try_fit(&self, spec: &str) -> Result<Model> {
        self.fit_on(&try_params(spec)?, &self.data())
    }

    #[track_caller]
    pub fn fit(&self, spec: &str) -> Model {
        match self.try_fit(spec) {
            Ok(model) => model,
            Err(error) => panic!("{spec}: {error}"),
        }
    }

    pub fn scores(&self, model: &Model) -> Array2<f64> {
        model.scores(&self.data()).unwrap()
    }

    pub fn labels(&self, model: &Model) -> Vec<f64> {
        model.predict(&self.data()).unwrap()
    }
}

/// The ways in which the same numbers can be given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    RowMajor,
    ColumnMajor,
    Single,
    Csr,
    Csc,
    /// Sparse, with the columns spread over two billion.
    Wide,
}

impl Form {
    pub const ALL: [Self; 6] =
        [Self::RowMajor, Self::Csr, Self::Single, Self::Wide, Self::ColumnMajor, Self::Csc];

    pub fn of(self, x: &Array2<f64>) -> Data<'static> {
        let compress = |lines: ndarray::ArrayView2<'_, f64>, stride: usize| {
            let (mut offsets, mut indices, mut values) = (vec![0i64], Vec::new(), Vec::new());
            for line in lines.outer_iter() {
                for (at, &value) in line.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                    indices.push((at * stride) as i64);
                    values.push(value);
                }
                offsets.push(values.len() as i64);
            }
            (offsets, indices, values)
        };
        match self {
            Self::RowMajor => Data::dense(x.clone()),
            Self::ColumnMajor => Data::dense(Array2::from_shape_fn(x.dim().f(), |at| x[at])),
            Self::Single => Data::dense_f32(x.mapv(|value| value as f32)),
            Self::Csc => {
                let (offsets, indices, values) = compress(x.t(), 1);
                Data::csc(x.nrows(), &offsets, &indices, &values)
            }
            Self::Csr | Self::Wide => {
                let stride = if self == Self::Wide { 2_000_000_000 / x.ncols().max(1) } else { 1 };
                let (offsets, indices, values) = compress(x.view(), stride);
                Data::csr(x.ncols() * stride, &offsets, &indices, values.leak())
            }
        }
        .unwrap()
    }
}

/// Every machine and every way to combine them, with options that suit [`Set::blobs`].
pub const MACHINES: [&str; 12] = [
    "c-svc C=2",
    "c-svc C=2 multiclass=one-vs-all",
    "l2-svc C=2",
    "l2-svc C=2 multiclass=one-vs-all",
    "nu-svc nu=0.4",
    "nu-svc nu=0.4 multiclass=one-vs-all",
    "crammer-singer C=2",
    "weston-watkins C=2",
    "lee-lin-wahba C=2",
    "epsilon-svr C=2 epsilon=0.2",
    "nu-svr C=2 nu=0.4",
    "one-class nu=0.3",
];

/// The classifiers among [`MACHINES`].
pub fn classifiers() -> impl Iterator<Item = &'static str> {
    MACHINES.into_iter().filter(|spec| params(spec).machine().is_classifier())
}

/// Parses a machine's name followed by `NAME=VALUE` words.
pub fn try_params(spec: &str) -> Result<Params> {
    let mut words = spec.split_whitespace();
    let mut params = Params::new(words.next().unwrap().parse()?);
    for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
        params.set(name, value)?;
    }
    Ok(params)
}

pub fn params(spec: &str) -> Params {
    try_params(spec).unwrap()
}

pub fn oracle_file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/oracle/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub fn column(values: &[f64]) -> Array2<f64> {
    Array2::from_shape_vec((values.len(), 1), values.to_vec()).unwrap()
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Nearly a standard normal draw, and the same on every platform.
pub fn normal(rng: &mut ChaCha8Rng) -> f64 {
    (0..3).map(|_| rng.random_range(-1.0..1.0)).sum()
}

/// The first position of the largest value.
pub fn argmax<'a>(values: impl IntoIterator<Item = &'a f64>) -> usize {
    values.into_iter().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a }).unwrap().0
}

pub fn reloaded(model: &Model) -> Model {
    Model::from_bytes(&model.to_bytes().unwrap()).unwrap()
}

/// The machine and its options, for a failing test's message.
pub fn describe(model: &Model) -> String {
    let options: Vec<String> =
        model.options().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{} {} on {} rows", model.machine(), options.join(" "), model.training_rows())
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, within: f64, what: &str) {
    assert!((found - expected).abs() <= within, "{what}: {found} is not {expected} ± {within}");
}

#[track_caller]
pub fn assert_all_near(found: &Array2<f64>, expected: &Array2<f64>, within: f64, what: &str) {
    assert_eq!(found.dim(), expected.dim(), "{what}");
    for (&found, &expected) in found.iter().zip(expected) {
        assert_near(found, expected, within, what);
    }
}

/// Asserts a failure whose message has all of `words`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {words:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "`{message}` lacks one of {words:?}");
}

pub fn assert_warns(model: &Model, words: &str) {
    let warnings = &model.report().warnings;
    assert!(warnings.iter().any(|warning| warning.contains(words)), "{warnings:?} lack `{words}`");
}
