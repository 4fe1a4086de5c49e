//! The tables of values that the fits of one call share.
//!
//! The call owns them, and a kernel only points to them. So a model that outlives the call asks its
//! callback again, whose objects may have changed.

use std::sync::{Arc, Mutex, Weak};

use crate::Result;
use crate::base::checkpoint::digest;
use crate::base::settings::Settings;
use crate::base::threads::lock;
use crate::data::scaling::Scaling;
use crate::kernel::definition::{Kernel, Node};
use crate::kernel::memo::PairMemo;

pub struct Memos {
    rows: usize,
    /// The call's own options, which say how large its cache is.
    settings: Settings,
    /// Each with what its values are of.
    tables: Mutex<Vec<(MemoKey, Arc<PairMemo>)>>,
}

#[derive(PartialEq)]
enum MemoKey {
    /// A callback's address, its place in the kernel, and a digest of the scaling. Only the first decides
    /// the values, but the others decide which rows it sees.
    Callback(usize, usize, u64),
    Strings(String),
}

impl Memos {
    /// For a call with these `settings`, on data of so many `rows`.
    pub fn new(rows: usize, settings: &Settings) -> Arc<Self> {
        Arc::new(Self { rows, settings: settings.clone(), tables: Mutex::default() })
    }

    pub fn is_in_use(&self) -> bool {
        !lock(&self.tables).is_empty()
    }

    /// `kernel`, with a table for each costly part while there is room. It sees rows with this `scaling`.
    pub fn attach(&self, kernel: &Kernel, scaling: &Scaling) -> Result<Kernel> {
        let mut place = 0;
        kernel.rewrite(&mut |node| {
            place += 1;
            match node {
                Node::Callback(callback) if callback.is_pairwise() => {
                    let subject = MemoKey::Callback(callback.address(), place, digest(scaling));
                    callback.memo = self.table(subject);
                }
                // The others' values are quicker to compute than to look up.
                Node::Strings(strings) if strings.is_costly() => {
                    strings.memo = self.table(MemoKey::Strings(strings.to_string()));
                }
                _ => {}
            }
            Ok(())
        })
    }

    /// The tables take up to half of the cache, which holds one triangle if the whole matrix would fit.
    /// Like the cache, they are done without if memory is refused.
    fn table(&self, subject: MemoKey) -> Weak<PairMemo> {
        let mut tables = lock(&self.tables);
        let at = tables.iter().position(|table| table.0 == subject).unwrap_or(tables.len());
        let needed = PairMemo::bytes(self.rows).saturating_mul(at + 1);
        if at == tables.len() && needed <= self.settings.cache_bytes(self.rows) / 2 {
            tables.extend(PairMemo::new(self.rows).ok().map(|table| (subject, table.into())));
        }
        tables.get(at).map_or_else(Weak::new, |table| Arc::downgrade(&table.1))
    }
}
