//! Follows a state run: for the progress bar, and to have results to show if it never returns.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_config::Config;
use saltern_machine::cell::limit_reached;
use saltern_minion::Observer;
use saltern_value::Dict;

use crate::interrupt::Interrupt;
use crate::output::{Format, Output};
use crate::progress::Progress;

pub struct Watcher {
    interrupt: Interrupt,
    so_far: Arc<Mutex<SoFar>>,
}

struct SoFar {
    /// Whoever takes it shows the result.
    output: Option<Output>,
    progress: Option<Progress>,
    results: Dict,
    /// The IDs of the states that have begun and have no result.
    running: Vec<String>,
}

impl Watcher {
    /// If the job is cut short, the results so far go to `output`.
    pub fn start(config: &Config, output: Output) -> io::Result<Self> {
        let so_far = Arc::new(Mutex::new(SoFar {
            output: Some(output),
            progress: Progress::on_terminal(),
            results: Dict::new(),
            running: Vec::new(),
        }));
        let shared = so_far.clone();
        let interrupt = Interrupt::with_last_words(config, move || shared.lock().show())?;
        Ok(Self { interrupt, so_far })
    }

    /// Ends the watch. There is no output left if the results so far have been shown.
    pub fn finish(&self) -> Option<Output> {
        let mut so_far = self.so_far.lock();
        so_far.progress = None;
        so_far.output.take()
    }

    /// The exit code of a job that a limit or a signal has stopped.
    pub fn exit_code(&self) -> Option<u8> {
        let signalled = self.interrupt.signal().map(|signal| 128 + signal as u8);
        limit_reached().map(|_| 1).or(signalled)
    }
}

impl SoFar {
    fn show(&mut self) {
        self.progress = None;
        for id in &self.running {
            tracing::error!("The run was interrupted before the state {id} had ended.");
        }
        if let Some(output) = self.output.take_if(|_| !self.results.is_empty())
            && let Err(error) = output.show(&self.results.clone().into(), Format::Highstate, true)
        {
            tracing::error!("{error:#}");
        }
    }
}

impl Observer for Watcher {
    fn started(&self, state: &saltern_minion::Progress<'_>) {
        let mut so_far = self.so_far.lock();
        so_far.running.push(state.id.to_owned());
        if let Some(progress) = &so_far.progress {
            progress.show(state.done, state.total, state.id);
        }
    }

    fn finished(&self, state: &saltern_minion::Progress<'_>, tag: &str, result: &Dict) {
        let mut so_far = self.so_far.lock();
        if let Some(index) = so_far.running.iter().position(|id| id == state.id) {
            so_far.running.remove(index);
        }
        so_far.results.insert(tag, result.clone());
    }

    fn should_stop(&self) -> bool {
        self.interrupt.should_stop()
    }
}
