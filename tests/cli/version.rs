use crate::harness::{Scratch, assert_contains};

#[test]
fn prints_the_package_version() {
    assert_contains(&Scratch::new().run(&["version"]).success(), env!("CARGO_PKG_VERSION"));
}
