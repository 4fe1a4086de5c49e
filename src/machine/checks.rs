//! Refusing what a fit could not honour, before any work is spent on it.

use crate::base::error::ensure;
use crate::base::limits::MAX_DENSITY_COLUMNS;
use crate::base::options::{self, Device, Estimator, Impute, Scale};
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
    let (input, scale) = (Input::of_data(kernel, examples.data)?, settings.get(options::SCALE));
    ensure!(
        machine.is_svm() || examples.data.ranks().is_alone(),
        InvalidOption,
        "only the SVMs and kernel-pca can be split among ranks, and not {machine}"
    );
    ensure!(
        examples.data.ranks().is_alone() || settings.get(options::DEVICE) == Device::Cpu,
        InvalidOption,
        "the GPU needs all the rows in one process"
    );
    ensure!(
        machine.is_svm() || params.checkpoint.is_none(),
        InvalidOption,
        "checkpoints are for the SVMs, not for {machine}"
    );
    ensure!(
        scale == Scale::None || kernel.takes_numbers(),
        InvalidOption,
        "scale is {scale}, but the kernel `{kernel}` does not see features"
    );
    ensure!(
        settings.get(options::IMPUTE) == Impute::None || kernel.takes_numbers(),
        InvalidOption,
        "impute is set, but the kernel `{kernel}` does not see features"
    );
    ensure!(
        !(settings.is_set(options::INTERVAL) && settings.is_set(options::MAX_SECONDS)),
        InvalidOption,
        "max-seconds cannot be kept with interval, whose held-out fits must be as good as the model's own"
    );
    if machine.is_classifier()
        && examples.labels.is_some()
        && settings.is_set(options::POSITIVE_CLASS)
    {
        // A fold may lack the class, so rows of weight 0 count here.
        let labels = examples.labels.unwrap_or_default().iter().copied();
        let is_named =
            |label: &f64| examples.class_names.is_none_or(|names| (*label as usize) < names.len());
        examples.pooled_classes(labels.filter(is_named))?.positive(settings)?;
    }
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
        options::POSITIVE_CLASS.is_for(machine) || examples.class_names.is_none(),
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
            examples.groups.is_none() || settings.holds_rows_out(),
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
