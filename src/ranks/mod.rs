//! Work that several processes share, as `mercer-mpi` runs it. Nothing below this layer knows of them.
//!
//! In a fit, each rank holds some of the rows. The leader runs the machine as a lone process would, on a
//! [`Backend`](crate::engine::Backend) whose engines have every rank score its own rows. In a search, each
//! rank holds all the rows and takes some of the jobs.

mod checkpoint;
mod cluster;
mod exchange;
mod follower;
mod leader;
mod search;

pub use cluster::Cluster;
pub use exchange::{Exchange, Ranks};
