//! A LIBSVM model is written back exactly, and works as a model of ours.

use mercer::Result;
use mercer::internal::libsvm::LibsvmModel;

use super::{Target, model, owned, read_file};

pub const TARGET: Target = Target { name: "libsvm_model", read, seeds, words: WORDS };

#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"\n", b" ", b":", b"#", b"-", b"0", b"1", b"e308", b"2147483647", b"nu_svc", b"nu_svr",
    b"one_class", b"linear", b"sigmoid", b"precomputed", b"degree 3\n", b"coef0 1\n", b"probA 1\n",
];

fn seeds() -> Vec<Vec<u8>> {
    owned(&[
        "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 3\ntotal_sv 3\nrho 0.1 -2 0\n\
         label 5 -1 2\nprobA -1 -2 -3\nprobB 0 0.1 -0.1\nnr_sv 1 1 1\nSV\n\
         1 0.5 1:1 2:3\n-1 2 2:-1\n-0.5 -2 3:1e-3\n",
        "svm_type c_svc\nkernel_type linear\nnr_class 1\ntotal_sv 0\nrho\nlabel 1\nnr_sv 0\nSV\n",
        "svm_type epsilon_svr\nkernel_type polynomial\ndegree 2\ngamma 1\ncoef0 1\nnr_class 2\n\
         total_sv 2\nrho 1\nprobA 0.3\nSV\n1 0:1 1:2\n-1 7:1\n",
        "svm_type one_class\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho 1\n\
         prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5\nSV\n1 0:3\n0.5 0:1\n",
    ])
}

fn text(file: &LibsvmModel) -> Vec<u8> {
    let mut text = Vec::new();
    file.write(&mut text).unwrap();
    text
}

fn read(bytes: &[u8]) -> Result<()> {
    let file = read_file(bytes, LibsvmModel::read)?;
    let written = text(&file);
    assert_eq!(text(&read_file(&written, LibsvmModel::read).unwrap()), written);
    model::exercise(&file.into_model()?);
    Ok(())
}
