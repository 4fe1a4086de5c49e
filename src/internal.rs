//! What Mercer's own programs need beyond the public API. None of it is promised to stay.

pub use crate::base::output::OutputFile;
pub use crate::base::settings::exact_text;
#[cfg(feature = "files")]
pub use crate::data::files;
pub use crate::data::schema::Schema;
pub use crate::data::sparse::SparseRows;
