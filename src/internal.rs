//! What Mercer's own programs need beyond the public API. None of it is promised to stay.

pub use crate::base::options::{Kind, OPTIONS, OptionSpec};
pub use crate::base::output::OutputFile;
pub use crate::base::settings::Settings;
pub use crate::base::settings::exact_text;
pub use crate::data::classes::Classes;
#[cfg(feature = "files")]
pub use crate::data::files;
pub use crate::data::scaling::Scaling;
pub use crate::data::schema::Schema;
pub use crate::data::sparse::SparseRows;
pub use crate::model::{Calibrated, Expansion, Head, Parts, Shape};
