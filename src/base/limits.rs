//! Sizes past which input is refused. `docs/limits.md` states them for users.

/// Rows in one data set.
pub const MAX_ROWS: usize = i32::MAX as usize;

/// Columns in one data set. Sparse rows cost nothing for the columns that they do not use.
pub const MAX_COLUMNS: usize = 1 << 31;

/// Classes in one model.
pub const MAX_CLASSES: usize = 10_000;

/// Classes in a one-vs-one model, whose cost grows with their square.
pub const MAX_PAIRWISE_CLASSES: usize = 2_000;

/// Components in kernel PCA, and classes in kernel LDA. Each is a row of a dense eigenproblem.
pub const MAX_COMPONENTS: usize = 1_000;

/// Rows for kernel PCA's dense eigensolver, whose cost is their cube.
pub const MAX_DENSE_EIGEN_ROWS: usize = 2_000;

/// Rows in kernel LDA's basis. Their scatter matrix takes a gigabyte.
pub const MAX_BASIS_ROWS: usize = 16_000;

/// Columns in a density.
pub const MAX_DENSITY_COLUMNS: usize = 100;

/// Different rows for the density estimator `cdf`, whose cost is their cube.
pub const MAX_CDF_ROWS: usize = 2_000;

/// Columns for that estimator. With more, the distribution function is about 0 at every row.
pub const MAX_CDF_COLUMNS: usize = 5;

/// Levels of nesting in a kernel.
pub const MAX_KERNEL_DEPTH: usize = 64;

/// Parts in a kernel, with a shared part counted at each use.
pub const MAX_KERNEL_PARTS: usize = 4_096;

/// The `length` of a string kernel.
pub const MAX_SUBSTRING_LETTERS: usize = 100;

/// The `mismatches` of a mismatch kernel. With more, the counts of its words lose digits.
pub const MAX_MISMATCHES: usize = 8;

/// Points in one grid.
pub const MAX_GRID_POINTS: usize = 100_000;

/// Times that folds are drawn.
pub const MAX_REPEATS: usize = 1_000;

/// Labels or targets in one row.
pub const MAX_TARGETS: usize = 10_000;

/// Threads in one call.
pub const MAX_THREADS: usize = 4_096;

/// Columns in use, in rows that go to a GPU. Any GPU's buffer then holds a working set.
#[cfg(feature = "gpu")]
pub const MAX_GPU_COLUMNS: usize = 16_000;

/// Columns in one table.
pub const MAX_TABLE_COLUMNS: usize = 1_000_000;

/// Bytes in one line of a file.
#[cfg(feature = "files")]
pub const MAX_LINE_BYTES: usize = 128 << 20;

/// How many times its size a compressed file may expand to, once past [`FREE_EXPANSION_BYTES`].
#[cfg(feature = "files")]
pub const MAX_EXPANSION: u64 = 500;

/// The size to which any compressed file may expand.
#[cfg(feature = "files")]
pub const FREE_EXPANSION_BYTES: u64 = 32 << 20;
