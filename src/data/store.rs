//! The training rows, wherever they are held.
//!
//! Rows are dealt to the ranks in turn. A rank that needs others' rows has them as guests. Guests stay
//! while there is room, as the same rows, the support vectors, are wanted again and again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::memory;
use crate::base::ranks::{Bulk, Ranks};
use crate::base::threads::lock;
use crate::data::row::Values;
use crate::data::{Data, Row};

/// Once the guests have this many stored values, of up to 12 bytes, they all leave.
const MOST_GUEST_ENTRIES: usize = 1 << 23;

/// What it takes to keep track of a guest, in stored values.
const GUEST_OVERHEAD: usize = 6;

pub struct Store<'a> {
    /// This rank's rows.
    pub data: &'a Data<'a>,
    pub ranks: Ranks,
    guests: Mutex<Guests>,
}

/// The rows that every rank has. A rank lists its own too, so that all agree on what is missing.
#[derive(Default)]
struct Guests {
    places: HashMap<usize, Option<Guest>>,
    entries: usize,
}

/// The parcel in which a row came, and its place there.
type Guest = (Arc<Parcel>, usize);

/// Rows on their way to other ranks.
#[derive(Default, Serialize, Deserialize)]
struct Parcel {
    /// Where each row's values end.
    ends: Vec<usize>,
    values: Bulk<f64>,
    /// Each value's column, unless the rows are dense.
    columns: Option<Bulk<u32>>,
}

impl Parcel {
    fn of(rows: &[Row<'_>]) -> Result<Self> {
        let (mut parcel, entries) = (Self::default(), rows.iter().map(Row::entries).sum());
        memory::reserve(&mut parcel.values.0, entries)?;
        for row in rows {
            match row.values {
                Values::Sparse(columns, values) => {
                    parcel.columns.get_or_insert_default().0.extend_from_slice(columns);
                    parcel.values.0.extend_from_slice(values);
                }
                _ => row.for_each(|_, value| parcel.values.0.push(value)),
            }
            parcel.ends.push(parcel.values.0.len());
        }
        Ok(parcel)
    }

    fn row(&self, place: usize) -> Row<'_> {
        let span = place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place];
        match &self.columns {
            Some(Bulk(columns)) => Row::sparse(&columns[span.clone()], &self.values.0[span]),
            None => Row::dense(&self.values.0[span]),
        }
    }
}

/// Some training rows, at hand on this rank.
pub struct Loan<'a> {
    store: &'a Store<'a>,
    rows: Vec<usize>,
    /// Empty if there are no other ranks.
    guests: Vec<Option<Guest>>,
}

impl<'a> Store<'a> {
    pub fn new(data: &'a Data<'a>, ranks: Ranks) -> Self {
        Self { data, ranks, guests: Mutex::default() }
    }

    /// The rank that holds `row`.
    pub fn owner(&self, row: usize) -> usize {
        if self.ranks.is_alone() { 0 } else { row % self.ranks.size() }
    }

    /// Where `row` is in its owner's data.
    pub fn place(&self, row: usize) -> usize {
        if self.ranks.is_alone() { row } else { row / self.ranks.size() }
    }

    /// The places of those `rows` that this rank holds.
    pub fn own_places(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().filter(|&&row| self.ranks.has(row)).map(|&row| self.place(row)).collect()
    }

    /// A `row` that this rank holds.
    pub fn own(&self, row: usize) -> Row<'a> {
        Row { is_reference: true, ..self.data.row(self.place(row)) }
    }

    /// Brings `rows` to every rank, at least until the next call. All ranks call this alike.
    pub fn invite(&self, rows: impl Iterator<Item = usize>) -> Result<()> {
        if self.ranks.is_alone() {
            return Ok(());
        }
        let mut guests = lock(&self.guests);
        if guests.entries > MOST_GUEST_ENTRIES {
            *guests = Guests::default();
        }
        let mut missing = Vec::from_iter(rows.filter(|row| !guests.places.contains_key(row)));
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort_unstable();
        missing.dedup();
        let parcels =
            self.ranks.gather(Parcel::of(&self.data.pick(&self.own_places(&missing)))?)?;
        guests.entries += GUEST_OVERHEAD * missing.len();
        guests.entries += parcels.iter().map(|parcel| parcel.values.0.len()).sum::<usize>();
        let mut parcels = Vec::from_iter(parcels.into_iter().map(|parcel| (Arc::new(parcel), 0)));
        for row in missing {
            let next = &mut parcels[self.owner(row)];
            guests.places.insert(row, (!self.ranks.has(row)).then(|| next.clone()));
            next.1 += 1;
        }
        Ok(())
    }

    /// `rows`, which are this rank's or were in the last [invitation](Self::invite).
    pub fn lend(&'a self, rows: Vec<usize>) -> Loan<'a> {
        let mut guests = Vec::new();
        if !self.ranks.is_alone() {
            let known = lock(&self.guests);
            guests.extend(rows.iter().map(|row| known.places.get(row).cloned().flatten()));
        }
        Loan { store: self, rows, guests }
    }

    /// A copy of `rows`, on every rank. All ranks call this alike.
    pub fn select(&self, rows: &[usize]) -> Result<Data<'static>> {
        if self.ranks.is_alone() {
            return self.data.select(rows);
        }
        let mut selected = self.data.select(&[])?;
        for rows in rows.chunks(1024) {
            self.invite(rows.iter().copied())?;
            selected.append(&self.lend(rows.to_vec()).rows())?;
        }
        Ok(selected)
    }

    /// Has each rank `compute` `width` numbers for each of its `rows`, given their places, and returns
    /// those of all `rows`. All ranks call this alike.
    pub fn compute_each(
        &self,
        rows: &[usize],
        width: usize,
        compute: impl FnOnce(&[usize]) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let shares = self.ranks.gather(compute(&self.own_places(rows))?)?;
        let mut shares = Vec::from_iter(shares.iter().map(|share| share.chunks_exact(width)));
        Ok(rows
            .iter()
            .filter_map(|&row| shares[self.owner(row)].next())
            .flatten()
            .copied()
            .collect())
    }
}

impl Loan<'_> {
    pub fn rows(&self) -> Vec<Row<'_>> {
        let row = |(at, &row): (usize, &usize)| match self.guests.get(at) {
            Some(Some((parcel, place))) => Row { id: row, ..parcel.row(*place) },
            _ => self.store.own(row),
        };
        self.rows.iter().enumerate().map(row).collect()
    }
}
