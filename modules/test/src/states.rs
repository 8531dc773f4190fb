//! States that pretend.

use saltern_sdk::{Args, Outcome, Status, Value, random};
use saltern_sdk::{choice, context, json, run, state};

#[derive(Args)]
struct Pretence {
    /// A label.
    #[arg(name = "name")]
    _name: Value,
    /// The comment to report.
    comment: Option<String>,
}

impl Pretence {
    /// Reports `status` with the given or the usual comment, or in a dry run `dry`, if any.
    fn report(self, status: Status, dry: Option<(Status, &str)>) -> Outcome {
        if let Some((status, ending)) = dry.filter(|_| context::is_test()) {
            return Outcome::new(
                status,
                format!("If we weren't testing, this would be {ending}"),
            );
        }
        let usual = if status == Status::Failed {
            "Failure!"
        } else {
            "Success!"
        };
        Outcome::new(status, self.comment.unwrap_or(usual.into()))
    }
}

fn changed(outcome: Outcome) -> Outcome {
    outcome.change(
        "testing",
        json!({"old": "Unchanged", "new": "Something pretended to change"}),
    )
}

/// Names the watched states that changed.
fn fired(args: Pretence) -> Outcome {
    let changed: Vec<_> = (run::requisites().iter())
        .filter(|other| other.kind == "watch" && other.changed)
        .map(|other| format!("{}: {}", other.module, other.id))
        .collect();
    Outcome::succeeded(args.comment.unwrap_or("Watch statement fired.".into()))
        .change("Requisites with changes", changed)
}

/// Does nothing, for other states to depend on.
#[state(watch = fired)]
fn nop(args: Pretence) -> Outcome {
    succeed_without_changes(Pretence {
        comment: None,
        ..args
    })
}

/// Succeeds.
#[state(watch = fired)]
fn succeed_without_changes(args: Pretence) -> Outcome {
    args.report(Status::Succeeded, None)
}

/// Fails.
#[state(watch = fired)]
fn fail_without_changes(args: Pretence) -> Outcome {
    args.report(Status::Failed, Some((Status::Failed, "a failure!")))
}

/// Succeeds, and reports a change.
#[state(watch = fired)]
fn succeed_with_changes(args: Pretence) -> Outcome {
    changed(args.report(
        Status::Succeeded,
        Some((Status::Pending, "successful with changes")),
    ))
}

/// Fails, and reports a change.
#[state(watch = fired)]
fn fail_with_changes(args: Pretence) -> Outcome {
    changed(args.report(
        Status::Failed,
        Some((Status::Pending, "failed with changes")),
    ))
}

#[derive(Args)]
struct Notification {
    #[arg(flatten)]
    pretence: Pretence,
    /// What to show.
    text: String,
}

/// Shows a text as its comment.
#[state(watch = notification_fired)]
fn show_notification(args: Notification) -> Outcome {
    Outcome::succeeded(args.text)
}

fn notification_fired(args: Notification) -> Outcome {
    fired(args.pretence)
}

choice! {
    enum Toss { Yes = "True", No = "False", Random = "Random" }
}

impl Toss {
    fn land(self) -> bool {
        self == Self::Yes || (self == Self::Random && random::below(2) == 1)
    }
}

#[derive(Args)]
struct Configured {
    #[arg(flatten)]
    pretence: Pretence,
    /// Whether to report a change.
    #[arg(default = true)]
    changes: Toss,
    /// Whether to succeed.
    #[arg(default = true)]
    result: Toss,
    /// Warnings to report.
    warnings: Vec<String>,
    /// Fail in a dry run too.
    allow_test_mode_failure: bool,
}

/// Reports what it is told to.
#[state(watch = configured_fired)]
fn configurable_test_state(args: Configured) -> Outcome {
    let is_test = context::is_test();
    let status = match (is_test, args.result, args.changes) {
        (false, result, _) if result.land() => Status::Succeeded,
        (false, ..) => Status::Failed,
        (true, Toss::No, _) if args.allow_test_mode_failure => Status::Failed,
        (true, _, Toss::No) => Status::Succeeded,
        (true, ..) => Status::Pending,
    };
    let comment = args.pretence.comment.filter(|comment| !comment.is_empty());
    let usual = if is_test { "This is a test" } else { "" };
    let mut outcome = Outcome::new(status, comment.unwrap_or(usual.into()));
    outcome.warnings = args.warnings;
    if args.changes.land() {
        changed(outcome)
    } else {
        outcome
    }
}

fn configured_fired(args: Configured) -> Outcome {
    let mut outcome = fired(args.pretence);
    if args.result == Toss::No {
        outcome.status = Status::Failed;
    }
    outcome
}
