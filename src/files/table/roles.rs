//! What each column of a training table is for.

use super::column::{ColumnReader, Role};
use super::options::{StringUse, TableOptions};
use super::reader::TableReader;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::{Machine, Result};

/// The columns that the options, and the kind of file, put to use.
pub struct Roles {
    /// A reader for each but the strings, features first.
    pub columns: Vec<ColumnReader>,
    pub features: usize,
    pub labels: Vec<usize>,
    pub strings: Option<usize>,
    /// How many are left out because the kernel sees only strings.
    pub unused: usize,
}

impl Roles {
    pub fn of(
        table: &TableReader,
        options: &TableOptions,
        machine: Option<Machine>,
    ) -> Result<Self> {
        let path = table.path.display();
        let find = |option, wanted: &Option<String>| {
            wanted.as_deref().map(|wanted| table.column(option, wanted)).transpose()
        };
        let ignored = table.columns("ignore", &options.ignore)?;
        let texts = table.columns("categorical", &options.categorical)?;
        let (weight, group) = (find("weight", &options.weight)?, find("group", &options.group)?);
        // Weka's class is the last attribute.
        let is_supervised = machine.is_some_and(Machine::is_supervised);
        let last = (is_supervised && table.arff.is_some()).then(|| table.layout.width - 1);
        let mut labels = table.labels(options.label.as_deref())?;
        labels.extend(last.filter(|_| labels.is_empty()));
        let label_role = match machine {
            Some(machine) if machine.is_classifier() => Some(Role::Label),
            Some(machine) if machine.is_supervised() => Some(Role::Target),
            Some(_) => None,
            None => Some(Role::Label),
        };
        let strings = table.strings_column(options)?;
        ensure!(
            strings.is_some() || options.string_use == StringUse::None,
            InvalidOption,
            "{path}: the kernel compares strings, so say which column holds them with --strings"
        );
        ensure!(
            !labels.is_empty() || !is_supervised || table.fasta.is_none(),
            InvalidOption,
            "{path}: say which field of the headers holds the labels with --label, by number from 1, as last, or by the NAME of NAME=VALUE; or give a file of them with --labels-from"
        );
        ensure!(
            !labels.is_empty() || !is_supervised,
            InvalidOption,
            "{path}: say which column holds the labels with --label, by name or by number from 1 to {}{}",
            table.layout.width,
            if table.layout.width == 1 {
                "; if the cells were not split, give --delimiter"
            } else {
                ""
            }
        );

        let mut taken: Vec<usize> = labels.iter().copied().chain(weight).chain(group).collect();
        let clashes = |&(at, column): &(usize, &usize)| {
            taken[..at].contains(column) || ignored.contains(column)
        };
        if let Some((_, &column)) = taken.iter().enumerate().find(clashes) {
            let title = table.title(column);
            bail!(
                InvalidOption,
                "{path}: {title} is more than one of --label, --weight, --group and --ignore"
            );
        }
        taken.extend(ignored);
        if let Some(at) = strings.filter(|at| taken.contains(at)) {
            let title = table.title(at);
            bail!(InvalidOption, "{path}: {title} holds the strings, so it can have no other use");
        }
        let mut features = table.other_columns(taken.into_iter().chain(strings))?;
        features.retain(|_| table.fasta.is_none());
        let unused =
            if options.string_use == StringUse::Alone { features.drain(..).len() } else { 0 };
        ensure!(
            !features.is_empty() || strings.is_some(),
            InvalidData,
            "{path}: no column is left for the features; if the cells were not split, give --delimiter"
        );
        let classes = if label_role == Some(Role::Label) { &labels[..] } else { &[] };
        if let Some(&at) = texts.iter().find(|at| !classes.contains(at) && !features.contains(at)) {
            let title = table.title(at);
            bail!(
                InvalidOption,
                "{path}: --categorical is for features and classes, not for {title}"
            );
        }

        let column =
            |at, role| ColumnReader::new(at, role, role == Role::Group || texts.contains(&at));
        let mut columns = memory::collect(features.iter().map(|&at| column(at, Role::Feature)))?;
        let others = [weight.zip(Some(Role::Weight)), group.zip(Some(Role::Group))];
        for (at, role) in labels.iter().map(|&at| Some(at).zip(label_role)).chain(others).flatten()
        {
            memory::push(&mut columns, column(at, role))?;
        }
        if let Some(arff) = &table.arff {
            columns
                .iter_mut()
                .try_for_each(|column| column.declare(table, &arff.attributes[column.at]))?;
        }
        Ok(Self { columns, features: features.len(), labels, strings, unused })
    }
}
