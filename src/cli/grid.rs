//! The flag `--grid`, and its lists of values.

use crate::Result;
use crate::internal::{MAX_GRID_POINTS, exact_text};
use clap::{Arg, ArgAction, ArgMatches};

use crate::cli::flags::{self, misuse, valued};

/// An option or `machine`, and the values to try.
pub type AxisValues = (String, Vec<String>);

pub fn flag() -> Arg {
    let help = "Values of an option or of machine to try, as in kernel=rbf,linear or C=2^-5,2^-3,...,2^15. \
                Every combination is scored in full, and without --search-rest nothing else is searched";
    valued("grid", "NAME=VALUES", help).action(ArgAction::Append)
}

pub fn axes(arguments: &ArgMatches) -> Result<Vec<AxisValues>> {
    let axis = |text: &String| match text.split_once('=') {
        Some((name, list)) => Ok((name.trim().to_owned(), values(list)?)),
        None => misuse(format!("--grid is `{text}` but must be NAME=VALUES, as in C=1,10,100")),
    };
    flags::texts(arguments, "grid").iter().map(axis).collect()
}

fn values(list: &str) -> Result<Vec<String>> {
    // A kernel's own commas are inside brackets.
    let mut depth = 0;
    let items = list.split(|letter| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        letter == ',' && depth == 0
    });
    let items: Vec<&str> = items.map(str::trim).collect();
    let mut values = Vec::new();
    for (at, &item) in items.iter().enumerate() {
        match (item, &items[..at], items.get(at + 1)) {
            ("...", [.., first, second], Some(last)) => {
                values.extend(between([first, second, last])?)
            }
            ("...", ..) => {
                return misuse(format!(
                    "in `{list}`, ... needs two values before it and one after"
                ));
            }
            _ => values.push(
                power(item)
                    .map_or_else(|| item.to_owned(), |(base, exponent)| text(Some(base), exponent)),
            ),
        }
    }
    Ok(values)
}

/// The base and the exponent of `2^-3`.
fn power(item: &str) -> Option<(f64, f64)> {
    let (base, exponent) = item.split_once('^')?;
    Some((base.parse().ok()?, exponent.parse().ok()?))
}

/// `base^step`, or `step` itself.
fn text(base: Option<f64>, step: f64) -> String {
    // Sums of decimals, and powers of 10, come out a rounding away from what was meant.
    let tidy = |number: f64| format!("{number:.13e}").parse().unwrap_or(number);
    exact_text(match base {
        Some(2.0) => step.exp2(),
        Some(base) => tidy(base.powf(step)),
        None => tidy(step),
    })
}

/// The values that `...` stands for: even steps of the numbers, or of their exponents.
fn between(items: [&str; 3]) -> Result<Vec<String>> {
    let base = power(items[0]).map(|(base, _)| base);
    let [first, second, last] = items.map(|item| match base {
        Some(base) => power(item).filter(|power| power.0 == base).map_or(f64::NAN, |power| power.1),
        None => item.parse().unwrap_or(f64::NAN),
    });
    let steps = (last - first) / (second - first);
    if !((1.5..MAX_GRID_POINTS as f64).contains(&steps) && (steps - steps.round()).abs() < 1e-6) {
        let [first, second, last] = items;
        return misuse(format!(
            "{first},{second},... does not reach {last} in under {MAX_GRID_POINTS} even steps; for even ratios write powers, as in 10^0,10^1,...,10^4"
        ));
    }
    let steps = steps.round();
    let value = |step: f64| text(base, (first * (steps - step) + last * step) / steps);
    Ok((2..steps as u32).map(f64::from).map(value).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_expand() {
        for (list, expected) in [
            ("1, 10,100", "1 10 100"),
            ("2^3,2^1,...,2^-3", "8 2 0.5 0.125"),
            ("10^-3,10^-2,...,10^1,50", "0.001 0.01 0.1 1 10 50"),
            ("-0.2,-0.1,...,0.4", "-0.2 -0.1 0 0.1 0.2 0.3 0.4"),
            ("1,2,...,3", "1 2 3"),
            ("rbf,on_columns(linear,[1,2])", "rbf on_columns(linear,[1,2])"),
        ] {
            assert_eq!(values(list).unwrap().join(" "), expected);
        }
        for list in
            ["1,...,5", "1,2,...", "1,3,...,6", "1,1,...,5", "2^1,3^2,...,2^5", "0,1,...,1e9"]
        {
            assert!(values(list).is_err(), "{list}");
        }
    }
}
