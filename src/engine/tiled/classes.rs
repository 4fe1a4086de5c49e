//! What the pairs of one-vs-one have in common.
//!
//! Half of a row's values in a pair are with its own class, and are the same in all of that class's pairs.
//! They are computed once, and each class is packed once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Result;
use crate::base::memory;
use crate::base::threads::{Pool, once};
use crate::engine::reference::Store;
use crate::engine::tiled::product::{Panel, Products};
use crate::engine::tiled::tiler::Tiler;

pub struct SharedClasses<K: Tiler> {
    classes: Vec<SharedClass<K>>,
    /// The bytes that may still be kept.
    room: AtomicUsize,
}

struct SharedClass<K: Tiler> {
    rows: Vec<usize>,
    panel: OnceLock<Panel<K>>,
    /// Each row's values with all of `rows`, once some pair has needed them.
    values: Vec<OnceLock<Vec<K::Real>>>,
}

impl<K: Tiler> SharedClasses<K> {
    /// For classes with these `members`, keeping at most so many `bytes` of values.
    pub fn new(members: &[Vec<usize>], bytes: usize) -> Result<Self> {
        let class = |rows: &Vec<usize>| {
            let values = memory::collect(rows.iter().map(|_| OnceLock::new()))?;
            Ok::<_, crate::Error>(SharedClass {
                rows: memory::copied(rows)?,
                panel: OnceLock::new(),
                values,
            })
        };
        Ok(Self { classes: memory::try_collect(members.iter().map(class))?, room: bytes.into() })
    }

    /// The two classes whose members, one after the other, are `rows`.
    pub fn pair_of(&self, rows: &[usize]) -> Option<[usize; 2]> {
        let first = self.classes.iter().position(|class| rows.starts_with(&class.rows))?;
        let rest = &rows[self.classes[first].rows.len()..];
        Some([first, self.classes.iter().position(|class| class.rows == rest)?])
    }

    /// Fills `lines` with the values of the rows at `positions` in a `pair`, against the whole pair.
    pub fn fill(
        &self,
        (tiler, store): (&K, &dyn Store),
        pair: [usize; 2],
        positions: &[usize],
        lines: &mut [&mut [K::Real]],
        pool: Pool<'_>,
    ) -> Result<()> {
        let classes = pair.map(|class| &self.classes[class]);
        let starts = [0, classes[0].rows.len()];
        for (side, (class, start)) in classes.into_iter().zip(starts).enumerate() {
            let (mut sources, mut parts, mut slots) = (Vec::new(), Vec::new(), Vec::new());
            for (&position, line) in positions.iter().zip(&mut *lines) {
                let own = usize::from(position >= starts[1]);
                let (at, part) = (position - starts[own], &mut line[start..][..class.rows.len()]);
                let slot = (own == side).then(|| &class.values[at]);
                if let Some(values) = slot.and_then(OnceLock::get) {
                    part.copy_from_slice(values);
                    continue;
                }
                sources.push(store.row(classes[own].rows[at]));
                parts.push(part);
                slots.push(slot);
            }
            if sources.is_empty() {
                continue;
            }
            let panel = once(&class.panel, || tiler.panel(&store.pick(&class.rows)?, pool))?;
            tiler.fill_rows(&sources, panel, &mut parts, pool)?;
            for (slot, part) in
                slots.into_iter().zip(parts).filter_map(|(slot, part)| Some((slot?, part)))
            {
                let take = |room: usize| room.checked_sub(size_of_val(part));
                // Values that find no room are only computed again.
                if self.room.fetch_update(Relaxed, Relaxed, take).is_ok()
                    && let Ok(values) = memory::copied(part)
                {
                    slot.get_or_init(|| values);
                }
            }
        }
        Ok(())
    }
}
