//! Scaling as R does it, and columns that are left as they are.

use crate::support::Set;

#[test]
fn sample_scaling_spares_constant_and_named_columns() {
    let mut set = Set::blobs(40, 4, 2, 3);
    set.x.column_mut(1).fill(2.0);
    let mut by_hand = set.clone();
    for column in [0, 3] {
        let values = set.x.column(column);
        let scaled = (&values - values.mean().unwrap()) / values.std(1.0);
        by_hand.x.column_mut(column).assign(&scaled);
    }
    let options = "c-svc kernel=polynomial gamma=0.2 tolerance=1e-9";
    let model = set.fit(&format!("{options} scale=sample unscaled=3"));
    let gaps = set.scores(&model) - by_hand.scores(&by_hand.fit(options));
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-6), "{gaps}");

    let scaling: Vec<_> = model.scaling().collect();
    assert_eq!(scaling[1..3], [(0.0, 1.0); 2]);
    assert!((scaling[0].1 * set.x.column(0).std(1.0) - 1.0).abs() < 1e-12);
}

#[test]
fn unscaled_columns_must_exist_and_have_a_scaling_to_escape() {
    let set = Set::blobs(20, 2, 2, 3);
    for (options, cause) in [
        ("unscaled=1", "needs the option scale"),
        ("scale=range unscaled=1,3", "column 3, but the data has 2"),
        ("scale=range unscaled=0", "column numbers from 1"),
    ] {
        let error = set.try_fit(&format!("c-svc {options}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
