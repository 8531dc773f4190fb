//! A progress bar for the states of a run, or for targets.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::terminal::defuse;

/// Appears when it is first shown, and leaves no trace when dropped.
#[derive(Default)]
pub struct Progress(std::sync::OnceLock<ProgressBar>);

impl Progress {
    /// A bar, if a person is watching. In a pipeline, it would write over the other programs.
    pub fn on_terminal() -> Option<Self> {
        (io::stdout().is_terminal() && io::stderr().is_terminal()).then(Self::default)
    }

    /// Shows that `id` is running, with `done` of `total` behind it.
    pub fn show(&self, done: usize, total: usize, id: &str) {
        let bar = self.0.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
            let bar = ProgressBar::no_length()
                .with_style(style.expect("the template is valid"))
                .with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(defuse(id, &[]).replace('\n', " "));
    }

    /// Takes it off the screen while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match self.0.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
