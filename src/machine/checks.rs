//! Refusing what a fit could not honour, before any work is spent on it.

use crate::base::error::ensure;
use crate::base::limits::MAX_DENSITY_COLUMNS;
use crate::base::options::{self, Estimator, Scale};
use crate::base::settings::Settings;
use crate::kernel::input::Input;
use crate::machine::params::Params;
use crate::{Examples, Kernel, Machine, Result};

/// Checks that `params`, `examples` and the `kernel` suit each other, and says what the kernel sees.
pub fn input(params: &Params, examples: Examples<'_>, kernel: &Kernel) -> Result<Input> {
    let (settings, machine) = (&params.settings, params.machine());
    examples.check()?;
    if machine == Machine::Density {
        density(settings, examples.data.columns())?;
    }
    let (input, scale) = (Input::of(kernel)?, settings.get(options::SCALE));
    input.check(examples.data.is_objects())?;
    ensure!(
        machine.is_svm() || params.checkpoint.is_none(),
        InvalidOption,
        "checkpoints are for the SVMs, not for {machine}"
    );
    ensure!(
        scale == Scale::None || input == Input::Features,
        InvalidOption,
        "scale is {scale}, but the kernel `{kernel}` does not see features"
    );
    calibration(
        settings,
        Examples { groups: examples.groups.filter(|_| !params.is_tuned), ..examples },
    )?;
    Ok(input)
}

/// Refuses what only calibration would use, when there is none.
fn calibration(settings: &Settings, examples: Examples<'_>) -> Result<()> {
    let machine = settings.machine();
    ensure!(
        machine.is_classifier() || examples.class_names.is_none(),
        InvalidData,
        "class names were given, but {machine} has no classes"
    );
    if settings.get(options::CALIBRATION).is_none() {
        for name in [options::THRESHOLD.name, options::CALIBRATION_FOLDS.name] {
            ensure!(
                !settings.is_set_by_name(name),
                InvalidOption,
                "{name} is set, but needs the option calibration, such as platt"
            );
        }
        ensure!(
            examples.groups.is_none(),
            InvalidOption,
            "groups were given, but only folds use them, and this fit has no calibration"
        );
    }
    Ok(())
}

/// Refuses the options and data that a density cannot have.
fn density(settings: &Settings, columns: usize) -> Result<()> {
    let kernel = settings.get(options::KERNEL);
    ensure!(
        kernel == "rbf",
        InvalidOption,
        "the kernel is `{kernel}`, but a density is always a mixture of Gaussians; set their width with bandwidth"
    );
    ensure!(
        !settings.is_set(options::CDF_DISTANCE)
            || settings.get(options::ESTIMATOR) == Estimator::Cdf,
        InvalidOption,
        "cdf-distance is set, but needs the estimator cdf"
    );
    ensure!(columns > 0, InvalidData, "a density needs at least one column");
    ensure!(
        columns <= MAX_DENSITY_COLUMNS,
        Limit,
        "{columns} columns are too many for a density, whose limit is {MAX_DENSITY_COLUMNS}; reduce them first, as with kernel-pca"
    );
    Ok(())
}
