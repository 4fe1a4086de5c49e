//! `mercer-mpi`: the command line, with MPI as the exchange between its ranks.

mod cores;
mod world;

use std::process::ExitCode;

use mercer::internal::{Ranks, cli};
use mpi::Threading;
use mpi::traits::Communicator;

use crate::world::World;

/// Room for the notes that are on their way to other ranks.
const NOTE_BUFFER_BYTES: usize = 32 << 20;

fn main() -> ExitCode {
    // Any thread may tell the other ranks which job it takes, though only one at a time.
    let Some((mut universe, granted)) = mpi::initialize_with_threading(Threading::Serialized)
    else {
        eprintln!("error: MPI could not be started");
        return ExitCode::FAILURE;
    };
    universe.set_buffer_size(NOTE_BUFFER_BYTES);
    let world = universe.world();
    let node = world.split_shared(world.rank());
    let threads = cores::take_share(node.rank() as usize, node.size() as usize);
    let ranks = Ranks::join(World::new());
    match cli::main_shared(ranks, (granted >= Threading::Serialized).then_some(threads)) {
        Ok(status) => status,
        Err(status) => world.abort(status.into()),
    }
}
