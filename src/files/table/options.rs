//! What the user says about a table.

/// What the user says about a table. Columns are given by name, or by number from 1.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Whether the file is in FASTA.
    pub is_fasta: bool,
    /// The byte between cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark: a point or a comma.
    pub decimal: Option<u8>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// The lines above the table.
    pub skip_lines: Option<usize>,
    /// The column of classes or targets, or a list of several.
    pub label: Option<String>,
    /// The column of sample weights.
    pub weight: Option<String>,
    /// The column of groups.
    pub group: Option<String>,
    /// The column of strings.
    pub strings: Option<String>,
    /// What the kernel is known to make of strings.
    pub string_use: StringUse,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that are text, whatever they look like.
    pub categorical: Vec<String>,
    /// Columns to copy into the predictions.
    pub keep: Vec<String>,
    /// Further spellings of a missing value.
    pub na_values: Vec<String>,
    /// Whether a row with a missing value is skipped, and not an error.
    pub skip_missing: bool,
    /// Whether a feature's missing number is NaN and its missing word a level, so that its row is neither.
    pub imputes: bool,
    /// What becomes of a level that the training table lacked.
    pub unseen: UnseenLevel,
}

/// What a kernel makes of strings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StringUse {
    /// Nothing, or it is not known.
    #[default]
    None,
    /// It sees them beside the numbers.
    Beside,
    /// It sees nothing else, so no other column is a feature.
    Alone,
}

impl TableOptions {
    pub(super) fn has_strings(&self) -> bool {
        self.strings.is_some() || self.string_use != StringUse::None
    }
}

/// What becomes of a level that the training table lacked.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum UnseenLevel {
    /// It is an error.
    #[default]
    Error,
    /// Its row is skipped.
    Skip,
    /// All the columns of its feature are 0.
    Zeros,
}
