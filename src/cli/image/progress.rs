//! Shows a step of a build on standard error: moving on a terminal, else as one line.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::package::registry::Progress;

/// Leaves the terminal when its last clone is dropped.
#[derive(Clone)]
pub struct Step(ProgressBar);

impl Step {
    pub fn start(message: String) -> Self {
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if bar.is_hidden() {
            let _ = writeln!(io::stderr(), "{message}");
        } else {
            bar.set_message(message);
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }
}

impl Progress for Step {
    fn expect(&self, total: u64) {
        self.0.set_length(total);
        let template = "{spinner} {wide_msg} {bar:20} {bytes}/{total_bytes}";
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    }

    fn reach(&self, done: u64) {
        self.0.set_position(done);
    }
}
