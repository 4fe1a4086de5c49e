//! One column of a table to learn from, which its cells show to be numbers or text.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::arff::Attribute;
use super::cells::{AS_MISSING, Cell};
use super::plain_row::CellUse;
use super::reader::TableReader;
use super::records::trim;
use super::words::composed;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::settings::exact_text;
use crate::files::input::quoted;
use crate::{Error, Result};

/// A column's kind, its levels, and how many of its cells are missing.
pub type ColumnFindings = (ColumnKind, Vec<String>, usize);

/// What a column is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Feature,
    /// Classes, which may be text.
    Label,
    /// Labels that must be numbers.
    Target,
    Weight,
    Group,
}

/// The first value decides, and a value of the other kind is then an error.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ColumnKind {
    Undecided,
    Numbers,
    /// With the line of the first word.
    Words(u64),
    /// Text whatever it looks like.
    Declared,
}

pub struct ColumnReader {
    pub at: usize,
    pub role: Role,
    pub kind: ColumnKind,
    /// Each level, and its number in the order of appearance.
    levels: HashMap<String, u32>,
    /// The values, unless it is a feature: those lie together, by row.
    pub values: Vec<f64>,
    /// The cells that were missing in the rows that are kept.
    pub missing: usize,
}

impl ColumnReader {
    pub fn new(at: usize, role: Role, is_text: bool) -> Self {
        let kind = if is_text { ColumnKind::Declared } else { ColumnKind::Undecided };
        Self { at, role, kind, levels: HashMap::new(), values: Vec::new(), missing: 0 }
    }

    /// Takes the kind of the column, and a feature's levels, from what an ARFF file declares.
    pub fn declare(&mut self, table: &TableReader, attribute: &Attribute) -> Result<()> {
        let is_declared_text = matches!(self.kind, ColumnKind::Declared);
        let is_number = |value: &String| {
            value.parse().is_ok_and(|x: f64| x.is_finite() && exact_text(x) == *value)
        };
        let is_text = is_declared_text
            || match (attribute, self.role) {
                // An indicator is one column, as in Weka, and so sparse rows stay sparse.
                (Attribute::Nominal { values, .. }, Role::Feature) => values != &["0", "1"],
                (Attribute::Nominal { values, .. }, Role::Label) => !values.iter().all(is_number),
                (Attribute::Text, Role::Label) => true,
                (Attribute::Text, Role::Feature) => bail!(
                    InvalidData,
                    "{}: {} holds strings or dates; leave it out with --ignore {2}, or if its values are a few categories, give --categorical {2}; for a string kernel, give --strings {2}",
                    table.path.display(),
                    table.title(self.at),
                    self.at + 1
                ),
                _ => false,
            };
        self.kind = if is_text { ColumnKind::Declared } else { ColumnKind::Numbers };
        if let (true, Attribute::Nominal { values, .. }, Role::Feature) =
            (is_text, attribute, self.role)
        {
            let cells = values.iter().map(|value| trim(value.as_bytes()));
            for cell in cells.filter(|cell| !table.cells.is_declared_missing(cell)) {
                self.add_level(&composed(&String::from_utf8_lossy(cell)))?;
            }
        }
        Ok(())
    }

    pub fn step((index, column): (usize, &Self)) -> (usize, CellUse) {
        let is_number = matches!(column.kind, ColumnKind::Numbers);
        (column.at, if is_number { CellUse::Number(index) } else { CellUse::Level(index) })
    }

    /// The current row's value if it needs no checks: one more short number, or a known level.
    #[inline(always)]
    pub fn familiar(&self, table: &TableReader) -> Option<f64> {
        let field = table.row.field(self.at);
        match self.kind {
            ColumnKind::Numbers if self.role != Role::Weight => table.cells.short_number(field),
            _ => self.known_level(field),
        }
    }

    #[inline(never)]
    pub fn known_level(&self, field: &[u8]) -> Option<f64> {
        self.levels.get(str::from_utf8(field).ok()?).map(|&number| number.into())
    }

    /// What the current row has in this column, checked against the rows before.
    #[inline(never)]
    pub fn read(&mut self, table: &mut TableReader) -> Result<Cell> {
        let cell = table.row.cell(self.at);
        if let ColumnKind::Declared = self.kind {
            let is_missing = match self.role {
                Role::Group => table.cells.is_missing(cell),
                _ => table.cells.is_declared_missing(cell),
            };
            return Ok(if is_missing { Cell::Missing } else { Cell::Word });
        }
        let read = table
            .cells
            .read(cell)
            .map_err(|cause| table.cell_fault(self.at, cause + &self.as_categories()))?;
        match (read, &self.kind) {
            (Cell::Number(weight), _) if self.role == Role::Weight && weight < 0.0 => {
                return Err(table.cell_fault(self.at, format!("the weight {weight} is below 0")));
            }
            (Cell::Missing, _)
            | (Cell::Number(_), ColumnKind::Numbers)
            | (Cell::Word, ColumnKind::Words(_)) => {}
            (Cell::Number(_), &ColumnKind::Words(line)) => {
                let first = self.levels.iter().find(|&(_, &number)| number == 0);
                let word = first.map_or("", |(word, _)| word).as_bytes();
                return Err(self.stray_word(table, line, word));
            }
            (Cell::Number(_), _) => self.kind = ColumnKind::Numbers,
            (Cell::Word, ColumnKind::Undecided)
                if matches!(self.role, Role::Feature | Role::Label) => {}
            (Cell::Word, _) => return Err(self.stray_word(table, table.row.line, cell)),
        }
        Ok(read)
    }

    /// The advice to read this column as text, if its role allows that.
    pub fn as_categories(&self) -> String {
        match self.role {
            Role::Feature | Role::Label => {
                format!(
                    "; if it is one of the column's categories, give --categorical {}",
                    self.at + 1
                )
            }
            Role::Target => "; if it is a class, choose a classifier, such as c-svc".to_owned(),
            Role::Weight | Role::Group => String::new(),
        }
    }

    fn stray_word(&self, table: &TableReader, line: u64, word: &[u8]) -> Error {
        let (word, as_categories) = (quoted(word), self.as_categories());
        let above = match table.arff {
            None => {
                "; if the line is above the rows, --header and --skip-lines say where they begin"
            }
            Some(_) => "",
        };
        let cause = format!("{word} is a word among numbers; {AS_MISSING}{as_categories}{above}");
        table.fault_at(line, self.at, cause)
    }

    /// The number of the level that the current row has.
    pub fn level(&mut self, table: &TableReader) -> Result<f64> {
        if let ColumnKind::Undecided = self.kind {
            self.kind = ColumnKind::Words(table.row.line);
        }
        self.add_level(&table.word(self.at)?)
    }

    pub fn add_level(&mut self, word: &str) -> Result<f64> {
        if let Some(&number) = self.levels.get(word) {
            return Ok(number.into());
        }
        let number = self.levels.len() as u32;
        memory::reserve_entry(&mut self.levels)?;
        self.levels.insert(memory::string(word)?, number);
        Ok(number.into())
    }

    /// What this rank has found in the column.
    pub fn findings(&self) -> Result<ColumnFindings> {
        Ok((self.kind, memory::collect(self.levels.keys().cloned())?, self.missing))
    }

    /// Takes in what another rank has found, whose rows may come `earlier`.
    pub fn merge(
        &mut self,
        (kind, levels, missing): ColumnFindings,
        earlier: bool,
        table: &TableReader,
    ) -> Result<()> {
        use ColumnKind::{Numbers, Undecided, Words};
        ensure!(
            !matches!((self.kind, kind), (Numbers, Words(_)) | (Words(_), Numbers)),
            InvalidData,
            "{}: {} has numbers in some rows and words in others; {AS_MISSING}{}",
            table.path.display(),
            table.title(self.at),
            self.as_categories()
        );
        if matches!(self.kind, Undecided) || earlier && !matches!(kind, Undecided) {
            self.kind = kind;
        }
        self.missing += missing;
        levels.iter().try_for_each(|level| self.add_level(level).map(drop))
    }

    /// The levels in byte order, so that the order of the rows does not matter, and the position among
    /// them of each level's number.
    pub fn sort_levels(&mut self) -> Result<(Vec<String>, Vec<f64>)> {
        let mut levels = memory::collect(self.levels.drain())?;
        levels.sort_unstable();
        let mut positions = memory::filled(0.0, levels.len())?;
        (0..levels.len()).for_each(|at| positions[levels[at].1 as usize] = at as f64);
        Ok((memory::collect(levels.into_iter().map(|(level, _)| level))?, positions))
    }
}
