//! Format 2's records. The names of these fields and variants are in files, and so stay for good. A new
//! field must be an `Option` or have a default, as earlier files lack it.
//!
//! A record borrows its text and keeps its lists as [`Items`], so decoding one cannot abort for want
//! of memory.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::base::error::Result;
use crate::base::memory;

#[derive(Serialize, Deserialize)]
pub struct SavedModel<'a> {
    pub machine: &'a str,
    pub options: Items<(&'a str, &'a str)>,
    #[serde(borrow)]
    pub kernel: Cow<'a, str>,
    pub rows: usize,
    pub columns: usize,
    pub open_ended: bool,
    pub labels: Items<f64>,
    pub class_names: Option<Items<&'a str>>,
    pub head: SavedHead,
    /// Present if the model is calibrated.
    pub decision: Option<SavedDecision>,
    pub score_scale: Option<f64>,
    pub centring: Option<SavedCentring>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedCentring {
    pub centres: Items<(u32, f64)>,
    pub offsets: Items<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedHead {
    Votes { as_libsvm: bool },
    RankedVotes { ranks: Items<usize> },
    Argmax,
    Signs,
    Identity,
    Novelty,
    Projection,
    Nearest { components: usize, means: Items<f64>, biases: Items<f64> },
    Density { log_factor: f64 },
}

#[derive(Serialize, Deserialize)]
pub struct SavedDecision {
    pub class_weights: Items<f64>,
    pub threshold: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", bound(deserialize = "'de: 'a"))]
pub enum SavedSchema<'a> {
    Memory,
    Sparse {
        first_index: u32,
    },
    Precomputed {
        serials: Items<u32>,
    },
    Table {
        width: usize,
        features: Items<SavedColumn<'a>>,
        label: Option<SavedColumn<'a>>,
        na_values: Items<&'a str>,
        skipped_rows: Items<usize>,
        /// The columns of labels after the first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        more_labels: Option<Items<SavedColumn<'a>>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        strings: Option<Box<SavedColumn<'a>>>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct SavedColumn<'a> {
    pub name: &'a str,
    pub position: usize,
    pub levels: Items<&'a str>,
}

/// How one text feature becomes columns, where those are not one for each level.
#[derive(Serialize, Deserialize)]
pub struct SavedCoding<'a> {
    pub feature: usize,
    #[serde(borrow)]
    pub titles: Items<&'a str>,
    pub entries: Items<Items<(u32, f64)>>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedExpansion {
    pub vectors: SavedVectors,
    pub coefficient_columns: usize,
    pub class_starts: Option<Items<usize>>,
}

/// What a model of weights has in place of its expansion.
#[derive(Serialize, Deserialize)]
pub struct SavedWeights {
    pub vectors: SavedVectors,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedVectors {
    F64 { columns: usize },
    F32 { columns: usize },
    Sparse { columns: usize, open_ended: bool },
    Objects,
}

#[derive(Serialize, Deserialize)]
pub struct SavedCalibrator<'a> {
    pub classes: usize,
    pub scores: usize,
    pub map: SavedMap,
    pub fallback: Option<SavedFallback>,
    #[serde(borrow)]
    pub warnings: Items<&'a str>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedMap {
    Classes(Items<SavedCurve>),
    Pairs(Items<SavedCurve>),
    Temperature(f64),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedCurve {
    Flat(f64),
    /// The centre, spread, slope and intercept.
    Sigmoid([f64; 4]),
    /// Each step's start, end and height.
    Staircase(Items<[f64; 3]>),
}

#[derive(Serialize, Deserialize)]
pub struct SavedFallback {
    pub margins: Items<Option<f64>>,
    pub class_weights: Items<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedReport<'a> {
    pub converged: bool,
    pub kkt_violation: f64,
    pub primal_objective: f64,
    pub dual_objective: f64,
    pub support_vectors: usize,
    pub iterations: u64,
    #[serde(borrow)]
    pub warnings: Items<&'a str>,
    pub tied_share: Option<f64>,
    pub eigenvalues: Items<f64>,
    pub explained_variance: Items<f64>,
    pub mistakes: Items<u64>,
    pub bandwidth: Option<f64>,
    pub problems: Items<SavedProblem>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approximate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<SavedCompression>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedCompression {
    pub original_support_vectors: usize,
    pub compared_rows: usize,
    pub changed_labels: Option<f64>,
    pub score_rms_error: f64,
    pub score_max_error: f64,
}

#[derive(Serialize, Deserialize)]
pub struct SavedProblem {
    pub iterations: u64,
    pub primal_objective: f64,
    pub dual_objective: f64,
    pub margin: f64,
    pub support_vectors: usize,
    pub bounded: usize,
    pub rho_or_epsilon: f64,
    /// How many items of the `report-` arrays are this problem's.
    pub rows: usize,
}

/// All that differs between two runs of one fit.
#[derive(Serialize, Deserialize)]
pub struct SavedTimings {
    pub fit_seconds: f64,
}

/// A sequence, or the failure to find memory for it, which serde's own errors cannot carry.
pub struct Items<T>(pub Result<Vec<T>>);

impl<T> Items<T> {
    /// What `convert` makes of each of `items`.
    pub fn of<U>(
        items: impl IntoIterator<Item = U>,
        convert: impl FnMut(U) -> Result<T>,
    ) -> Result<Self> {
        Ok(Self(Ok(memory::try_collect(items.into_iter().map(convert))?)))
    }

    pub fn copied<'a>(items: impl IntoIterator<Item = &'a T>) -> Result<Self>
    where
        T: Copy + 'a,
    {
        Self::of(items, |&item| Ok(item))
    }

    pub fn convert<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
        memory::try_collect(self.0?.into_iter().map(convert))
    }
}

impl<'a> Items<&'a str> {
    pub fn borrowed(texts: &'a [String]) -> Result<Self> {
        Self::of(texts, |text| Ok(text))
    }

    pub fn owned(self) -> Result<Vec<String>> {
        self.convert(memory::string)
    }
}

impl<T: Serialize> Serialize for Items<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_ref().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Items<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ItemsVisitor(PhantomData))
    }
}

struct ItemsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ItemsVisitor<T> {
    type Value = Items<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    /// The list grows with the items that are there, whatever count the file states.
    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Items<T>, A::Error> {
        let mut list = Ok(Vec::new());
        while let Some(item) = sequence.next_element()? {
            list = list.and_then(|mut items| memory::push(&mut items, item).map(|()| items));
        }
        Ok(Items(list))
    }
}
