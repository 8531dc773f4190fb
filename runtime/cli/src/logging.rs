//! Sends `tracing` events to standard error, in the shape of Salt's console log. The daemon's also
//! go to a file or the journal. Secrets are masked in each.

use std::fmt;
use std::fs::{DirBuilder, File};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use saltern_config::Config;
use saltern_minion::mask_log;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{FilterExt, filter_fn};
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::{LookupSpan, Scope};
use tracing_subscriber::{Layer, Registry, reload};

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
        Self::start_on(level, io::stderr)
    }

    /// The same, where each entry goes to a `writer` in one piece.
    pub fn start_on<W: Write + 'static>(level: Level, writer: fn() -> W) -> Self {
        let (filter, handle) = reload::Layer::new(LevelFilter::from(level));
        let console = tracing_subscriber::fmt::layer()
            .event_format(Line::Console)
            .with_writer(writer)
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

/// Starts the log of the daemon, or of a worker. Call this once, in place of [`Log::start`].
///
/// Under systemd, the journal takes the place of standard error, with each entry's priority.
pub fn start_for_daemon(config: &Config) {
    let level = |option| Level::from_str(&config.get(option)?.to_str(), true).ok();
    let usual = level("log_level").unwrap_or_default();
    let for_file = LevelFilter::from(level("log_level_logfile").unwrap_or(usual));
    let place = config.get("log_file").unwrap_or_default().to_str();
    let wants_journal = place.starts_with("file:///dev/log");
    let is_captured = stderr_is_journal();

    let journal = (wants_journal || is_captured)
        .then(tracing_journald::layer)
        .and_then(Result::ok);
    let is_lost = wants_journal && journal.is_none();
    let console = (journal.is_none() || !is_captured).then(|| {
        let layer = tracing_subscriber::fmt::layer().event_format(Line::Console);
        layer
            .with_writer(io::stderr)
            .log_internal_errors(false)
            .with_filter(LevelFilter::from(usual))
    });
    let journal = journal.map(|layer| {
        let name = if config.is_proxy() {
            "salt-proxy"
        } else {
            "salt-minion"
        };
        let layer = Masked(layer.with_syslog_identifier(name.into()));
        let level = if wants_journal {
            for_file
        } else {
            usual.into()
        };
        // It would send the fields of spans, such as a state's ID, unmasked.
        layer.with_filter(level.and(filter_fn(|what| what.is_event())))
    });
    let path = PathBuf::from(&*place);
    let problem = match path.is_absolute() {
        true => append_to(&path).err().map(|error| error.to_string()),
        false if is_lost => Some("the journal does not answer".into()),
        false => (!wants_journal).then(|| "log_file must be a path, or file:///dev/log".into()),
    };
    let file = (path.is_absolute() && problem.is_none()).then(|| {
        // Opened for each entry, so that it can be rotated with no signal.
        let open = move || {
            append_to(&path).map_or_else(
                |_| Box::new(io::sink()) as Box<dyn Write>,
                |file| Box::new(file),
            )
        };
        let layer = tracing_subscriber::fmt::layer().event_format(Line::File);
        layer
            .with_writer(open)
            .log_internal_errors(false)
            .with_filter(for_file)
    });
    Registry::default()
        .with(console)
        .with(journal)
        .with(file)
        .init();
    if let Some(problem) = problem {
        tracing::warn!("Cannot log to {place}: {problem}");
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o750)
        .create(path.parent().unwrap_or(path))?;
    File::options()
        .append(true)
        .create(true)
        .mode(0o640)
        .open(path)
}

/// The variable alone may have been inherited from a service further up.
fn stderr_is_journal() -> bool {
    let stderr = || File::from(io::stderr().as_fd().try_clone_to_owned()?).metadata();
    std::env::var("JOURNAL_STREAM").is_ok_and(|named| {
        stderr().is_ok_and(|file| named == format!("{}:{}", file.dev(), file.ino()))
    })
}

/// Masks the events of a layer that does not take them as a [`Line`].
struct Masked<L>(L);

impl<S: Subscriber, L: Layer<S>> Layer<S> for Masked<L> {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let (mut message, fields) = (String::new(), event.metadata().fields());
        let formatted = DefaultFields::new().format_fields(Writer::new(&mut message), event);
        if let (Ok(()), Some(field)) = (formatted, fields.field("message")) {
            let masked: &str = &mask_log(&message);
            let values = [(&field, Some(&masked as &dyn tracing::Value))];
            self.0.on_event(
                &Event::new(event.metadata(), &fields.value_set(&values)),
                context,
            );
        }
    }
}

/// The form of an entry.
enum Line {
    Console,
    /// With the time and the process.
    File,
}

impl<S, N> FormatEvent<S, N> for Line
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
        // Spans exist only at the level `debug`. Each has one field: the job, the state or the call.
        for span in context.event_scope().into_iter().flat_map(Scope::from_root) {
            if let Some(fields) = span.extensions().get::<FormattedFields<N>>() {
                message += &format!("[{fields}] ");
            }
        }
        context.format_fields(Writer::new(&mut message), event)?;
        let level = match *event.metadata().level() {
            tracing::Level::WARN => "WARNING",
            level => level.as_str(),
        };
        if let Self::File = self {
            let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
            write!(writer, "{time} [{}]", std::process::id())?;
        } else if io::stderr().is_terminal() {
            // Take the line from the progress bar, which is drawn again below it.
            writer.write_str("\r\x1b[K")?;
        }
        // Further lines are indented, so that none can pass for an entry of its own.
        let message = defuse(mask_log(&message).trim_end(), &[]).replace('\n', "\n           ");
        writeln!(writer, "[{level:<8}] {message}")
    }
}
