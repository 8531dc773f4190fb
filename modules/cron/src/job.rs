//! One job, and the comment lines that name it.

use std::ops::RangeInclusive;

use saltern_lines::{Line, Word};
use saltern_sdk::{Args, Map, Result, Value, bail, random};

const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER";
/// What Salt writes as the identifier of a job that has none.
const NO_IDENTIFIER: &str = "NO ID SET";
const DISABLED: &str = "#DISABLED#";
const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];

/// The five time fields. Each may be `random`, or a range such as `0:15` to pick from once.
#[derive(Args)]
pub struct Times {
    /// The minute.
    #[arg(default = "*")]
    minute: Word,
    /// The hour.
    #[arg(default = "*")]
    hour: Word,
    /// The day of the month.
    #[arg(default = "*")]
    daymonth: Word,
    /// The month.
    #[arg(default = "*")]
    month: Word,
    /// The day of the week.
    #[arg(default = "*")]
    dayweek: Word,
}

/// When a job runs: five time fields, or one word such as `@reboot`.
#[derive(Clone, PartialEq)]
pub struct Schedule(Vec<String>);

impl From<Times> for Schedule {
    fn from(times: Times) -> Self {
        let fields = [
            times.minute,
            times.hour,
            times.daymonth,
            times.month,
            times.dayweek,
        ];
        Self(fields.iter().map(|field| field.to_lowercase()).collect())
    }
}

impl Schedule {
    pub fn special(word: &Word) -> Result<Self> {
        if !word.starts_with('@') {
            bail!("Argument 'special': expected a word such as @reboot, not '{word}'");
        }
        Ok(Self(vec![word.to_string()]))
    }

    pub fn is_special(&self) -> bool {
        self.0.len() == 1
    }

    /// Whether each field that is given agrees with this one.
    pub fn fits(&self, wanted: &[Option<Word>]) -> bool {
        let fits = |(field, wanted): (&String, &Option<Word>)| {
            wanted
                .as_ref()
                .is_none_or(|wanted| satisfies(field, &wanted.to_lowercase()))
        };
        self.0.len() == wanted.len() && self.0.iter().zip(wanted).all(fits)
    }

    /// With its random fields settled. Those of `old` are kept where they will do.
    fn settled(&self, old: Option<&Self>) -> Self {
        // Every month has 28 days.
        let ranges = [0..=59, 0..=23, 1..=28, 1..=12, 0..=6];
        let old = old.filter(|old| old.0.len() == self.0.len());
        let fields = self
            .0
            .iter()
            .zip(ranges)
            .enumerate()
            .map(
                |(at, (wanted, whole))| match (old.map(|old| &old.0[at]), range(wanted)) {
                    (Some(old), _) if satisfies(old, wanted) => old.clone(),
                    (_, Some(range)) => pick(range),
                    _ if wanted == "random" => pick(whole),
                    _ => wanted.clone(),
                },
            );
        Self(fields.collect())
    }
}

fn satisfies(field: &str, wanted: &str) -> bool {
    match range(wanted) {
        Some(range) => field.parse().is_ok_and(|number| range.contains(&number)),
        None if wanted == "random" => field != "*",
        None => field == wanted,
    }
}

fn range(field: &str) -> Option<RangeInclusive<u8>> {
    let (one, other) = field.split_once(':')?;
    let (one, other): (u8, u8) = (one.parse().ok()?, other.parse().ok()?);
    Some(one.min(other)..=one.max(other))
}

fn pick(range: RangeInclusive<u8>) -> String {
    (u64::from(*range.start()) + random::below(range.len() as u64)).to_string()
}

/// Whether a comment line gives a job its identifier.
pub fn is_label(line: &str) -> bool {
    line.contains(IDENTIFIER)
}

/// Whether `line` is a job that someone has put a `#` before, and so no part of the next job's
/// comment. A state's comment has a blank after its `#`, and never follows a label.
pub fn is_paused(line: &str, follows_label: bool) -> bool {
    let is_time = |field: &str| {
        field
            .chars()
            .all(|c| c.is_ascii_digit() || "*/,-".contains(c))
    };
    let rest = line
        .strip_prefix('#')
        .filter(|rest| follows_label || !rest.starts_with(' '));
    let job = rest
        .filter(|rest| !is_label(rest))
        .and_then(|rest| Job::parse(&[], rest));
    job.is_some_and(|job| {
        job.schedule.is_special() || job.schedule.0[..2].iter().all(|it| is_time(it))
    })
}

/// A job as it stands in a crontab, or as it should.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub schedule: Schedule,
    pub command: String,
    pub identifier: Option<String>,
    pub comment: Option<String>,
    pub commented: bool,
}

impl Job {
    /// A job from a caller's arguments.
    pub fn wanted(
        schedule: Schedule,
        command: &Line,
        identifier: Option<&str>,
        comment: Option<String>,
        commented: bool,
    ) -> Result<Self> {
        if command.is_empty() {
            bail!("A cron job needs a command");
        }
        if comment
            .as_ref()
            .is_some_and(|comment| comment.contains(IDENTIFIER))
        {
            bail!("A comment cannot hold {IDENTIFIER}: use the argument 'identifier'");
        }
        Ok(Self {
            schedule,
            command: command.to_string(),
            identifier: identifier.filter(|it| !it.is_empty()).map(str::to_owned),
            comment,
            commented,
        })
    }

    /// Reads a job's line, and the comment lines above it.
    pub fn parse(comments: &[String], line: &str) -> Option<Self> {
        let mut rest = line.strip_prefix(DISABLED).unwrap_or(line).trim();
        let count = match rest.chars().next()? {
            '@' => 1,
            '#' => return None,
            _ => FIELDS.len(),
        };
        let mut fields = Vec::new();
        for _ in 0..count {
            let (field, tail) = rest.split_once([' ', '\t'])?;
            fields.push(field.to_owned());
            rest = tail.trim_start();
        }
        let mut identifier = None;
        let mut comment = Vec::new();
        for line in comments.iter().filter(|line| !line.trim().is_empty()) {
            let line = line.trim_start_matches(['#', ' ']);
            let (text, name) = line.split_once(IDENTIFIER).unwrap_or((line, ""));
            comment.push(text.trim_end());
            identifier = name.strip_prefix(':').map(str::trim).or(identifier);
        }
        Some(Self {
            schedule: Schedule(fields),
            command: rest.to_owned(),
            identifier: identifier
                .filter(|name| !["", NO_IDENTIFIER].contains(name))
                .map(str::to_owned),
            comment: (!comment.is_empty()).then(|| comment.join("\n")),
            commented: line.starts_with(DISABLED),
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let comment = self
            .comment
            .as_deref()
            .filter(|comment| !comment.is_empty());
        let label = self
            .identifier
            .as_ref()
            .map(|name| format!("{IDENTIFIER}:{name}"));
        let heading: Vec<_> = comment.into_iter().chain(label.as_deref()).collect();
        let mut lines: Vec<_> = heading
            .join(" ")
            .lines()
            .map(|line| format!("# {line}"))
            .collect();
        let disabled = if self.commented { DISABLED } else { "" };
        lines.push(format!(
            "{disabled}{} {}",
            self.schedule.0.join(" "),
            self.command
        ));
        lines
    }

    /// A job is known by its identifier, or without one by its command.
    pub fn answers_to(&self, command: &str, identifier: Option<&str>) -> bool {
        match &self.identifier {
            Some(own) => Some(own.as_str()) == identifier,
            None => self.command == command,
        }
    }

    /// This job in the place of `old`, from which it takes what it leaves open.
    pub fn replacing(&self, old: Option<&Self>) -> Self {
        Self {
            schedule: self.schedule.settled(old.map(|old| &old.schedule)),
            comment: self.comment.clone().or_else(|| old?.comment.clone()),
            ..self.clone()
        }
    }

    /// Whether it says the same as `old` once it is written and read again.
    pub fn reads_as(&self, old: &Self) -> bool {
        let reread = |job: &Self| {
            let lines = job.lines();
            let (line, comments) = lines.split_last()?;
            Self::parse(comments, line)
        };
        reread(self) == reread(old)
    }

    /// As `cron.list_tab` shows it.
    pub fn to_value(&self) -> Value {
        let names: &[&str] = if self.schedule.is_special() {
            &["spec"]
        } else {
            &FIELDS
        };
        let fields = names
            .iter()
            .zip(&self.schedule.0)
            .map(|(name, field)| (*name, field.as_str().into()));
        let rest: [(&str, Value); 4] = [
            ("identifier", self.identifier.clone().into()),
            ("cmd", self.command.clone().into()),
            ("comment", self.comment.clone().into()),
            ("commented", self.commented.into()),
        ];
        fields
            .chain(rest)
            .map(|(name, value)| (name.to_owned(), value))
            .collect::<Map>()
            .into()
    }
}
