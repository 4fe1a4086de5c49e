//! The first release's examples in Rust still build and run. The script `run` has the other languages.

#[path = "examples/consistency.rs"]
#[expect(dead_code, reason = "its `main` only prints the table")]
mod consistency;

mod calibration {
    include!("manual/calibration.rs");

    #[test]
    fn the_manuals_example_runs() {
        main().unwrap();
    }
}

#[test]
fn consistency_finds_the_same_risks() {
    let table = consistency::table().unwrap();
    let risks = ["0.400 | 0.400 | 0.400 | 0.400 |", "0.550 | 0.783 (warns) | 0.583 | 0.550 |"];
    assert_eq!(risks.map(|risks| table.matches(risks).count()), [3, 3], "{table}");
}
