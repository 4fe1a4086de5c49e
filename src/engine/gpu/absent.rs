//! What stands in for the engine on a GPU, in a build without the feature `gpu`.

#[cfg(feature = "cli")]
mod info;

use crate::base::threads::Pool;
use crate::engine::policy::Overrides;
use crate::engine::reference::{Reference, Store};
use crate::engine::seam::Engine;
use crate::{Error, Result};

#[cfg(feature = "cli")]
pub fn list() -> Result<Vec<info::GpuInfo>> {
    Err(absence())
}

pub fn engine<'a>(
    _: Reference<'_>,
    _: &'a dyn Store,
    _: Overrides,
    _: Pool<'_>,
) -> Result<Box<dyn Engine + 'a>> {
    Err(absence())
}

fn absence() -> Error {
    let cause =
        "this build of Mercer cannot use a GPU, as it was compiled without the feature `gpu`";
    Error::Unsupported(cause.to_owned())
}
