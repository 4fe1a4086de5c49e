use mercer::{Calibration, Calibrator, log_loss};
use ndarray::array;

fn main() -> mercer::Result<()> {
    let held_out = array![[-2.0], [-0.5], [-0.1], [0.3], [0.8], [1.5]];
    let calibrator = Calibrator::fit(Calibration::Isotonic, held_out.view(), &[0, 0, 1, 0, 1, 1], None)?;
    let saved = calibrator.to_bytes()?;

    let probabilities = Calibrator::from_bytes(&saved)?.probabilities(array![[-1.0], [1.0]].view())?;
    println!("{}", log_loss(probabilities.view(), &[0, 1], None)?);
    Ok(())
}
