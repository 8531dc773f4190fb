//! Sends `tracing` events to standard error, in the shape of Salt's console log.

use std::fmt;
use std::io::{self, IsTerminal};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Registry, reload};

use crate::terminal::defuse;

/// Salt's log levels. Those that `tracing` lacks are names for the nearest that it has.
#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Level {
    #[value(aliases = ["all", "garbage"])]
    Trace,
    Debug,
    #[value(alias = "profile")]
    Info,
    #[default]
    #[value(alias = "warn")]
    Warning,
    Error,
    #[value(alias = "critical")]
    Quiet,
}

impl From<Level> for LevelFilter {
    fn from(level: Level) -> Self {
        match level {
            Level::Trace => Self::TRACE,
            Level::Debug => Self::DEBUG,
            Level::Info => Self::INFO,
            Level::Warning => Self::WARN,
            Level::Error => Self::ERROR,
            Level::Quiet => Self::OFF,
        }
    }
}

/// The process's log. It starts before the config, which may have warnings to give, is read.
pub struct Log(reload::Handle<LevelFilter, Registry>);

impl Log {
    /// Starts it. Call this once.
    pub fn start(level: Level) -> Self {
        let (filter, handle) = reload::Layer::new(LevelFilter::from(level));
        let console = tracing_subscriber::fmt::layer()
            .event_format(Console)
            .with_writer(io::stderr)
            .log_internal_errors(false);
        Registry::default().with(filter).with(console).init();
        Self(handle)
    }

    /// Changes the level.
    pub fn set(&self, level: Level) {
        let reloaded = self.0.reload(level);
        reloaded.expect("the subscriber lasts as long as the process");
    }
}

struct Console;

impl<S, N> FormatEvent<S, N> for Console
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let level = match *event.metadata().level() {
            tracing::Level::WARN => "WARNING",
            level => level.as_str(),
        };
        if io::stderr().is_terminal() {
            // Take the line from the progress bar, which is drawn again below it.
            writer.write_str("\r\x1b[K")?;
        }
        // Further lines are indented, so that none can pass for an entry of its own.
        let message = defuse(message.trim_end(), &[]).replace('\n', "\n           ");
        writeln!(writer, "[{level:<8}] {message}")
    }
}
