//! Finding processes, and signalling them.

use saltern_sdk::regex::Regex;
use saltern_sdk::signal::{self, Entry};
use saltern_sdk::{Arg, Outcome, Result, Value, bail, context, function, json, state};

use super::LIST;

/// The signals in the order of their numbers, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
    STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

/// A signal, by its number or its name.
#[derive(Clone, Copy)]
struct Signal(u8);

impl Arg for Signal {
    const TYPE: &'static str = "integer or string";

    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?.to_ascii_uppercase();
        let mut names = (1..).zip(NAMES.split(' '));
        let named = names
            .find(|it| it.1 == text.trim_start_matches("SIG"))
            .map(|it| it.0);
        match named.or(text.parse().ok()) {
            Some(number @ ..=64) => Ok(Self(number)),
            _ => bail!("expected a signal such as 15 or TERM, not '{text}'"),
        }
    }
}

/// The living processes whose name, or with `full` whose command line, `matches` accepts. The job is
/// never among them, nor a shell or `sudo` that holds the pattern only because it has started the job.
fn find(
    user: Option<&str>,
    full: bool,
    matches: impl Fn(&str) -> Result<bool>,
) -> Result<Vec<u32>> {
    let all = signal::list_processes()?;
    let job = all.iter().find(|it| it.is_job);
    let parent = |child: &&Entry| all.iter().find(|it| it.pid == child.parent);
    let is_starter = |it: &&Entry| {
        let line = it.arguments.join(" ");
        it.is_job
            || full
                && ["ps.pgrep", "ps.pkill", "process.absent"]
                    .iter()
                    .any(|name| line.contains(name))
    };
    let above = std::iter::successors(job, parent).take(all.len());
    let starters: Vec<_> = above.filter(is_starter).map(|it| it.pid).collect();
    let mut found = Vec::new();
    for process in all.iter().filter(|it| !starters.contains(&it.pid)) {
        let text = if full {
            process.arguments.join(" ")
        } else {
            process.name.clone()
        };
        if matches(&text)? && user.is_none_or(|user| super::user(process) == user) {
            found.push(process.pid);
        }
    }
    Ok(found)
}

fn containing(pattern: &str, user: Option<&str>, full: bool) -> Result<Vec<u32>> {
    if pattern.trim().is_empty() {
        bail!("An empty pattern would match every process");
    }
    find(user, full, |text| Ok(text.contains(pattern)))
}

/// Signals each process that it may. Gives those that got the signal, and the first refusal.
fn send(pids: Vec<u32>, signal: Signal) -> (Vec<u32>, Result<()>) {
    let (mut reached, mut result) = (Vec::new(), Ok(()));
    for pid in pids {
        match signal::send(pid, signal.0) {
            Ok(was_there) => reached.extend(was_there.then_some(pid)),
            Err(error) => result = result.and(Err(error)),
        }
    }
    (reached, result)
}

/// The IDs of the processes whose name holds a text, or `None`.
#[function(name = "ps.pgrep", needs(LIST))]
fn pgrep(
    /// The text.
    pattern: String,
    /// Only this user's.
    user: Option<String>,
    /// Search the whole command line.
    full: bool,
    /// Take `pattern` for a regular expression.
    pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let regex = pattern_is_regex.then(|| Regex::new(&pattern)).transpose()?;
    let matches = |text: &str| {
        regex
            .as_ref()
            .map_or(Ok(text.contains(&pattern)), |it| it.is_match(text))
    };
    Ok(Some(find(user.as_deref(), full, matches)?).filter(|it| !it.is_empty()))
}

/// Signals the processes whose name holds a text. Gives their IDs under `killed`, or `None`.
#[function(name = "ps.pkill", needs(LIST, signal("*{pattern}*")))]
fn pkill(
    /// The text.
    pattern: String,
    /// Only this user's.
    user: Option<String>,
    /// The signal.
    #[arg(default = 15)]
    signal: Signal,
    /// Search the whole command line.
    full: bool,
) -> Result<Option<Value>> {
    let (killed, result) = send(containing(&pattern, user.as_deref(), full)?, signal);
    result.map(|()| (!killed.is_empty()).then(|| json!({"killed": killed})))
}

/// Signals a process, and says whether it was there.
#[function(name = "ps.kill_pid", needs(signal("{pid}")))]
fn kill_pid(
    /// Its ID.
    pid: u32,
    /// The signal.
    #[arg(default = 15)]
    signal: Signal,
) -> Result<bool> {
    signal::send(pid, signal.0)
}

/// Ends the processes whose command line holds a text.
#[state(name = "process.absent", needs(LIST, signal("*{name}*")))]
fn absent(
    /// The text.
    name: String,
    /// Only this user's.
    user: Option<String>,
    /// The signal.
    #[arg(default = 15)]
    signal: Signal,
) -> Result<Outcome> {
    let found = containing(&name, user.as_deref(), true)?;
    if context::is_test() && !found.is_empty() {
        return Outcome::pending(format!("{} processes will be killed", found.len())).into();
    }
    let (killed, result) = send(found, signal);
    let outcome = match result {
        _ if killed.is_empty() => {
            return result.map(|()| Outcome::succeeded("No matching processes running"));
        }
        Ok(()) => Outcome::succeeded(format!("Killed {} processes", killed.len())),
        Err(error) => Outcome::failed(error.message()),
    };
    Ok(outcome.change("killed", killed))
}
