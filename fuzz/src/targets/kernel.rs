//! A kernel expression prints as one that means the same, and its values are finite or refused.

use mercer::{Data, Kernel, Result};

use super::{Target, owned};

pub const TARGET: Target = Target { name: "kernel", read, seeds, words: WORDS };

#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"(", b")", b"[", b"]", b",", b"+", b"*", b"-", b"0", b"2", b"1e308", b"1e-320", b"2147483648",
    b"rbf", b"linear", b"polynomial", b"sigmoid", b"laplacian", b"precomputed", b"callback",
    b"objects", b"outer", b"constant(", b"quadratic(", b"normalized(", b"on_columns(", b"on_matrix(",
    b"on_features(", b"gamma=", b"sigma=", b"degree=", b"coef0=", b"norm=", b"\xc2\xa0",
    b"matern", b"anova", b"cosine", b"tanimoto", b"chi2", b"additive_", b"intersection", b"hellinger", b"nu=",
    b"spectrum", b"mismatch", b"subsequence", b"weighted_degree", b"length=", b"alphabet=", b"true",
];

fn seeds() -> Vec<Vec<u8>> {
    owned(&[
        "0.7*rbf(gamma=2) + polynomial(gamma=1, degree=2, coef0=1)",
        "normalized(linear + constant(1)) * (sigmoid(coef0=-1) + laplacian(norm=2))",
        "on_columns(rbf(sigma=3), [2]) * on_matrix(laplacian, [[1, 2], [0, -1e-3], [4, 5]])",
        "quadratic([[2, 1], [1, 2]])",
        "on_features(rbf, 3) + callback",
        "matern(nu=2.5) * anova(gamma=1, degree=2) + cosine + on_columns(chi2 + tanimoto, [1])",
        "normalized(spectrum(length=2, ignore_case=true)) + mismatch(length=7, mismatches=2) * rbf",
        "subsequence(length=2, decay=0.5, terminated=true) + weighted_degree + mismatch(alphabet=9)",
    ])
}

fn read(bytes: &[u8]) -> Result<()> {
    let kernel: Kernel = String::from_utf8_lossy(bytes).parse()?;
    let printed = kernel.to_string();
    assert_eq!(printed.parse::<Kernel>().unwrap().to_string(), printed);

    let mut rows = Data::dense(ndarray::array![[0.0, 0.0], [1.0, -2.0], [0.5, 30.0]])?;
    if kernel.takes_strings() {
        rows = rows.with_strings(["", "abracadabra", "Ärad"])?;
    }
    if let Ok(values) = kernel.gram(&rows, &rows) {
        assert!(values.iter().all(|value| value.is_finite()));
    }
    Ok(())
}
