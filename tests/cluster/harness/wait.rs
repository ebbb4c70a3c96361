//! Waiting for the cluster. The limits only end a test that has failed; they measure nothing.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);
const WATCHFUL: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(100);

/// Polls until `probe` gives `Ok`. Its last `Err` is the failure's message.
#[track_caller]
pub fn within<T>(limit: Duration, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(last) => assert!(start.elapsed() < limit, "gave up after {limit:?}: {last}"),
        }
        sleep(PAUSE.min(start.elapsed() / 2));
    }
}

#[track_caller]
pub(super) fn until<T>(probe: impl FnMut() -> Result<T, String>) -> T {
    within(PATIENCE, probe)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn eventually_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    until(|| probe().ok_or_else(|| format!("waiting until {what}")))
}

#[track_caller]
pub fn eventually_eq<T: PartialEq<E> + Debug, E: Debug>(mut probe: impl FnMut() -> T, expected: E) {
    until(|| match probe() {
        found if found == expected => Ok(()),
        found => Err(format!("expected {expected:?}, found {found:?}")),
    });
}

/// Asserts that `holds` stays true for two seconds.
#[track_caller]
pub fn consistently(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    loop {
        let last = start.elapsed() > WATCHFUL;
        assert!(holds(), "no longer true after {:?}: {what}", start.elapsed());
        if last {
            return;
        }
        sleep(PAUSE);
    }
}
