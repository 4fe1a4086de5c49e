//! A LIBLINEAR model is written back exactly, and works as a model of ours.

use mercer::Result;
use mercer::internal::liblinear::LiblinearModel;

use super::{Target, model, owned, read_file};

pub const TARGET: Target = Target { name: "liblinear_model", read, seeds, words: WORDS };

#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"\n", b" ", b"#", b"-", b"0", b"1", b"e308", b"2147483647", b"MCSVM_CS", b"L2R_LR",
    b"ONECLASS_SVM", b"rho 1\n", b"label 1 2\n", b"w\n",
];

fn seeds() -> Vec<Vec<u8>> {
    owned(&[
        "solver_type L2R_L2LOSS_SVC\nnr_class 3\nlabel 5 -1 2\nnr_feature 2\nbias 2\nw\n\
         1 0.5 0 \n-1 2 1e-3 \n0.25 0 -2 \n",
        "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 -1\nnr_feature 3\nbias -1\nw\n1\n0\n-2\n",
        "solver_type MCSVM_CS\nnr_class 2\nlabel 1 2\nnr_feature 1\nbias -1\nw\n0.5 -0.5\n",
        "solver_type L1R_L2LOSS_SVC\nnr_class 1\nlabel 7\nnr_feature 0\nbias 1\nw\n0.5\n",
        "solver_type L2R_L2LOSS_SVR\nnr_class 2\nnr_feature 1\nbias 1\nw\n3\n-4\n",
        "solver_type ONECLASS_SVM\nnr_class 2\nnr_feature 2\nbias -1\nrho 1.5\nw\n1\n2\n",
    ])
}

fn text(file: &LiblinearModel) -> Vec<u8> {
    let mut text = Vec::new();
    file.write(&mut text).unwrap();
    text
}

fn read(bytes: &[u8]) -> Result<()> {
    let file = read_file(bytes, LiblinearModel::read)?;
    let written = text(&file);
    assert_eq!(text(&read_file(&written, LiblinearModel::read).unwrap()), written);
    model::exercise(&file.into_model()?);
    Ok(())
}
