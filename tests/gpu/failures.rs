//! What the GPU cannot do is an error that names the cause.

use std::ops::ControlFlow;

use mercer::{Error, Examples};

use crate::support::{Form, Set, assert_refused, params, try_params};
use crate::{cramp, forcing};

#[test]
fn what_the_engine_does_not_serve_is_refused() {
    let mut set = Set::blobs(20, 20, 2, 0);
    assert_refused(try_params("kernel-pca device=gpu"), &["kernel-pca", "no option `device`"]);
    assert_refused(set.try_fit("c-svc device=gpu kernel=rbf+linear"), &["one built-in kernel"]);
    assert_refused(set.try_fit("c-svc device=gpu C=1e30"), &["1.0e30", "single precision"]);
    let model = set.fit("c-svc kernel=rbf+linear").with_option("device", "gpu").unwrap();
    assert_refused(model.predict(&set.data()), &["one built-in kernel", "set device to cpu"]);
    set.x[(0, 0)] = 1e20;
    assert_refused(set.try_fit("c-svc device=gpu gamma=1"), &["single precision", "scale"]);

    let wide = Set::blobs(4, 16_001, 2, 0);
    let fitted = wide.fit_on(&params("c-svc device=gpu"), &Form::Csr.of(&wide.x));
    assert_refused(fitted, &["16001 columns", "16000"]);
}

#[test]
fn a_fit_can_be_cancelled_between_submissions() {
    let (set, params) =
        (Set::blobs(20_000, 10, 2, 0), params("c-svc device=gpu").with_overrides(forcing(cramp)));
    let mut stop = |progress: &mercer::Progress| match progress.iterations {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let fitted = params.fit_observed(Examples::labelled(&set.data(), &set.y), &mut stop);
    assert!(matches!(fitted, Err(Error::Cancelled)));
}
