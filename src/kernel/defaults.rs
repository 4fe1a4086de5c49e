//! The values of the parameters that a kernel leaves out: from the options, and else from the data.

use std::collections::BTreeSet;

use crate::Result;
use crate::base::error::ensure;
use crate::base::options::{COEF0, DEGREE, GAMMA, SIGMA};
use crate::base::settings::Settings;
use crate::data::Data;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::kernel::definition::{Kernel, Node};
use crate::kernel::family::{Family, Parameters};

/// What some rows suggest for a kernel's parameters.
#[derive(Clone, Copy)]
pub struct Defaults<'a> {
    /// 1 over the sum of the scaled columns' variances.
    gamma: f64,
    /// 1 over the sum of each variance over its mean, which is about the mean χ² distance.
    chi2_gamma: f64,
    /// The columns that vary.
    varying: f64,
    /// The data, and its rows that count.
    rows: Option<(&'a Data<'a>, &'a [usize])>,
}

impl<'a> Defaults<'a> {
    /// For these `rows` of `data`, which have those `statistics`.
    pub fn of(
        (data, rows): (&'a Data<'a>, &'a [usize]),
        statistics: &Statistics,
        scaling: &Scaling,
    ) -> Self {
        let (mut varying, mut distance) = (0.0, 0.0);
        for (slot, column) in statistics.columns.iter().enumerate() {
            if column.least < column.most {
                let map = scaling.column(statistics.slots.column(slot));
                // A mean that is no more than 0 is of values that the kernel will refuse.
                let mean = map.apply(column.mean);
                distance +=
                    if mean > 0.0 { column.variance / mean * map.factor * map.factor } else { 1.0 };
                varying += 1.0;
            }
        }
        Self {
            gamma: scaling.default_gamma(statistics),
            chi2_gamma: if varying > 0.0 { distance.recip() } else { 1.0 },
            varying,
            rows: Some((data, rows)),
        }
    }

    /// For no rows at all, with this `gamma`.
    pub fn fixed(gamma: f64) -> Self {
        Self { gamma, chi2_gamma: gamma, varying: 1.0, rows: None }
    }

    /// The gamma at which a typical pair of rows is about `1 / gamma` apart, as `family` measures that.
    fn gamma(&self, family: Family) -> f64 {
        match family {
            Family::Chi2 => self.chi2_gamma,
            Family::Anova => self.gamma * self.varying.max(1.0),
            Family::Matern(_) => self.gamma.sqrt(),
            _ => self.gamma,
        }
    }
}

impl Kernel {
    /// Whether some part of the kernel leaves the parameter `name` to the options.
    pub(crate) fn takes(&self, name: &str) -> bool {
        self.find(&|node| open_family(node, name)).is_some()
    }

    /// The gamma that its first part to leave that out would have by default.
    pub(crate) fn default_gamma(&self, defaults: Defaults<'_>) -> f64 {
        defaults.gamma(self.find(&|node| open_family(node, "gamma")).unwrap_or(Family::Rbf))
    }

    /// Gives every parameter that was left out its value from the options, with the `defaults` behind
    /// them. An option that no part of the kernel takes is an error.
    pub(crate) fn resolve(&self, settings: &Settings, defaults: Defaults<'_>) -> Result<Self> {
        let mut options = Parameters::default();
        for (name, value) in [
            (GAMMA.name, settings.get(GAMMA)),
            (SIGMA.name, settings.get(SIGMA)),
            (DEGREE.name, Some(settings.get(DEGREE))),
            (COEF0.name, Some(settings.get(COEF0))),
        ] {
            ensure!(
                !settings.is_set_by_name(name) || self.takes(name),
                InvalidOption,
                "{name} is set, but the kernel `{self}` has no {name} left to set"
            );
            value.map_or(Ok(()), |value| options.set(name, value))?;
        }
        self.rewrite(&mut |node| match node {
            Node::Builtin(family, given) => {
                let takes = |name| family.describe().parameters.contains(&name);
                // The option's own default is the polynomial's.
                let is_first_degree = *family == Family::Anova && !settings.is_set(DEGREE);
                let degree = if is_first_degree { Some(1) } else { options.degree };
                given.gamma = given.gamma.or(options.gamma).filter(|_| takes("gamma"));
                given.degree = given.degree.or(degree).filter(|_| takes("degree"));
                given.coef0 = given.coef0.or(options.coef0).filter(|_| takes("coef0"));
                if takes("gamma") && given.gamma.is_none() {
                    ensure!(defaults.gamma(*family).is_normal(), Numerical,
                        "the columns' variances are too extreme to give a default gamma; scale the data with the option `scale`");
                    given.gamma = Some(defaults.gamma(*family));
                }
                Ok(())
            }
            Node::Strings(kernel) => {
                let Some((data, rows)) = defaults.rows else { return kernel.fit_alphabet([].into_iter()) };
                let strings = rows.iter().filter_map(|&row| data.string(row));
                if data.ranks().is_alone() {
                    return kernel.fit_alphabet(strings);
                }
                let mut letters = BTreeSet::new();
                letters.extend(strings.flat_map(str::chars));
                kernel.fit_alphabet(data.ranks().gather(String::from_iter(letters)).iter().map(String::as_str))
            }
            _ => Ok(()),
        })
    }
}

/// The family of `node`, if that leaves out its parameter `name`.
fn open_family(node: &Node, name: &str) -> Option<Family> {
    let Node::Builtin(family, given) = node else { return None };
    (family.describe().parameters.contains(&name) && !given.has(name)).then_some(*family)
}
