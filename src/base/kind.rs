//! The values that options take, as text and as Rust's types.

use std::fmt;

/// The values that an option takes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A finite number.
    Number,
    /// A finite number above 0.
    Positive,
    /// A finite number, 0 or more.
    NonNegative,
    /// A number above 0 and at most 1.
    Share,
    /// A whole number in this inclusive range.
    Integer(u64, u64),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A kernel's name or an expression.
    Kernel,
    /// `LABEL=WEIGHT` or `balanced`. Each use adds to the earlier ones.
    ClassWeight,
    /// A class's name or label.
    Label,
    /// Columns' numbers, from 1, with commas between.
    Columns,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number => f.write_str("a finite number"),
            Self::Positive => f.write_str("a finite number above 0"),
            Self::NonNegative => f.write_str("a finite number, 0 or more"),
            Self::Share => f.write_str("a number above 0 and at most 1"),
            Self::Integer(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
            Self::Kernel => f.write_str("a kernel's name or an expression"),
            Self::ClassWeight => {
                f.write_str("LABEL=WEIGHT with a weight of 0 or more, or balanced")
            }
            Self::Label => f.write_str("a class's name or label"),
            Self::Columns => f.write_str("column numbers from 1, such as 2,5,6"),
        }
    }
}

impl Kind {
    /// Whether `text` is such a value. Kernels are checked by their own parser.
    pub fn accepts(self, text: &str) -> bool {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        match self {
            Self::Number => number.is_some(),
            Self::Positive => number.is_some_and(|number| number > 0.0),
            Self::NonNegative => number.is_some_and(|number| number >= 0.0),
            Self::Share => number.is_some_and(|number| number > 0.0 && number <= 1.0),
            Self::Integer(least, most) => text.parse().is_ok_and(|n| (least..=most).contains(&n)),
            Self::Choice(words) => words.contains(&text),
            Self::Kernel | Self::Label => true,
            Self::ClassWeight => text == "balanced" || split_class_weight(text).is_some(),
            Self::Columns => split_columns(text).is_some(),
        }
    }
}

fn split_columns(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| number.trim().parse::<u32>().ok()?.checked_sub(1)).collect()
}

/// The two parts of `LABEL=WEIGHT`.
pub fn split_class_weight(text: &str) -> Option<(&str, f64)> {
    let (label, weight) = text.rsplit_once('=')?;
    Kind::NonNegative.accepts(weight).then_some((label, weight.parse().ok()?))
}

/// A type as which an option is read.
pub trait OptionValue: Sized {
    /// The value of an option that is not set and has no default.
    const UNSET: Option<Self> = None;

    /// The value of `text`, which the option's [`Kind`] has accepted.
    fn read(text: &str) -> Option<Self>;
}

macro_rules! read_by_parsing {
    ($($value:ty),*) => {$(
        impl OptionValue for $value {
            fn read(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )*};
}

read_by_parsing!(bool, f64, u64, usize, String);

/// The word `none` reads as no value, unless it is one.
impl<T: OptionValue> OptionValue for Option<T> {
    const UNSET: Option<Self> = Some(None);

    fn read(text: &str) -> Option<Self> {
        T::read(text).map(Some).or((text == "none").then_some(None))
    }
}

/// Columns, counting from 0.
impl OptionValue for Vec<u32> {
    const UNSET: Option<Self> = Some(Vec::new());

    fn read(text: &str) -> Option<Self> {
        split_columns(text)
    }
}

/// Defines an enum for an option that takes one of a few words.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$about])* $variant,)*
        }

        impl $name {
            const WORDS: &[&str] = &[$($word),*];
        }

        impl $crate::base::kind::OptionValue for $name {
            fn read(text: &str) -> Option<Self> {
                match text {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(Self::WORDS[*self as usize])
            }
        }
    };
}

pub(crate) use choice;
