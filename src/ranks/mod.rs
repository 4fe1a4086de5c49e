//! Work that several processes share, as `mercer-mpi` runs it.

mod checkpoint;
mod search;
