//! What a check finds, and how that is shown to people.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::report::word;

/// How many places of one cause are listed. JSON has all.
const MAX_PLACES: usize = 10;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The pillar or the tree does not compile.
    Compile,
    /// Custom Python that will not load, or not run in full.
    Python,
    /// A function, a beacon or a returner that Saltern lacks.
    Function,
    /// A state that asks for what Saltern lacks: in an argument, or in a template.
    Unsupported,
    /// What the policy refuses.
    Denied,
    /// An option of the config that will not do what it says.
    Option,
    /// A state that runs, but not quite as written.
    Warning,
}

/// One thing in the way.
#[derive(PartialEq)]
pub struct Finding {
    pub kind: Kind,
    /// A file, with a line where one is known.
    pub place: String,
    /// The ID of the state that it is about, if any.
    pub state: Option<String>,
    pub problem: String,
    pub remedy: &'static str,
}

/// A state whose prediction fails, as it may in Salt too.
#[derive(Serialize)]
pub struct Failure {
    pub place: String,
    pub id: String,
    pub comment: String,
}

impl Finding {
    /// The problem, after the state that has it.
    fn sentence(&self) -> String {
        let state = self.state.iter().map(|id| format!("State {id}: "));
        String::from_iter(state) + &self.problem
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            kind,
            place,
            remedy,
            ..
        } = self;
        json!({"kind": kind, "place": place, "problem": self.sentence(), "remedy": remedy})
            .serialize(serializer)
    }
}

/// A paragraph for each cause. Within a kind, the one that stops the most comes first.
pub fn paragraphs(findings: &[Finding]) -> Vec<String> {
    let mut sorted = Vec::from_iter(findings.iter().enumerate());
    let cause = |(_, finding): &(usize, &'_ Finding)| (finding.kind, finding.problem.clone());
    sorted.sort_by_cached_key(cause);
    let mut groups = Vec::from_iter(sorted.chunk_by(|one, other| cause(one) == cause(other)));
    groups.sort_by_key(|group| (group[0].1.kind, std::cmp::Reverse(group.len()), group[0].0));
    let show = |group: &[(usize, &Finding)]| {
        let (_, first) = group[0];
        if group.len() == 1 {
            return paragraph(
                &first.place,
                &word(first.kind),
                &first.sentence(),
                first.remedy,
            );
        }
        let mut text = first.problem.trim_end().to_owned();
        for (_, finding) in group.iter().take(MAX_PLACES) {
            let id = finding.state.as_ref().map(|id| format!(" ({id})"));
            text += &format!("\n- {}{}", finding.place, id.unwrap_or_default());
        }
        if group.len() > MAX_PLACES {
            text += &format!("\n- and {} more", group.len() - MAX_PLACES);
        }
        paragraph(
            &format!("{} places", group.len()),
            &word(first.kind),
            &text,
            first.remedy,
        )
    };
    groups.into_iter().map(show).collect()
}

impl Failure {
    pub fn paragraph(&self) -> String {
        let problem = format!("State {} would fail by itself: {}", self.id, self.comment);
        let advice = "It may need an earlier state, or fail in Salt too, so it is not counted.";
        paragraph(&self.place, "note", &problem, advice)
    }
}

fn paragraph(place: &str, kind: &str, problem: &str, remedy: &str) -> String {
    let problem = problem.trim_end().replace('\n', "\n    ");
    format!("{place}: {kind}\n    {problem}\n    {remedy}\n\n")
}
