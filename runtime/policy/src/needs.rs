//! A function's needs, bound to the arguments of one call.

use std::sync::{Mutex, OnceLock};

use saltern_value::{Dict, Value};

use crate::bounds::covers;
use crate::capability::Kind;
use crate::command::{CommandPattern, Word};
use crate::paths::{Links, rerouted};
use crate::pattern::Pattern;
use crate::template::Template;
use crate::{Capability, Function, Lookups, Need, Object, Request};

/// The parsed objects of one need.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Objects(Vec<Template>),
    Command(Vec<Slot>),
}

/// One place in a program's argument list.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Fixed(Word),
    Bound(Template),
}

impl Shape {
    pub fn parse(capability: Capability, texts: &[String]) -> Result<Self, String> {
        let kind = capability.kind();
        let template = |text: &String| {
            Template::parse(kind, text)
                .map_err(|problem| format!("the template {text:?} {problem}"))
        };
        match (kind, texts) {
            (Kind::Nothing, []) => Ok(Self::Objects(vec![template(&String::new())?])),
            (Kind::Nothing, _) => Err(format!("{capability} takes no object")),
            (_, []) => Err(format!("{capability} needs its objects, under \"on\"")),
            (Kind::Command, [leading @ .., _]) if leading.iter().any(|text| text == "**") => {
                Err("** may only end an argument list".into())
            }
            (Kind::Command, _) => {
                let slot = |text: &String| match Word::special(text) {
                    Some(word) => Ok(Slot::Fixed(word)),
                    None => template(text).map(Slot::Bound),
                };
                texts
                    .iter()
                    .map(slot)
                    .collect::<Result<_, _>>()
                    .map(Self::Command)
            }
            _ => texts
                .iter()
                .map(template)
                .collect::<Result<_, _>>()
                .map(Self::Objects),
        }
    }

    /// The names of the arguments that it uses.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.templates().flat_map(Template::arguments)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let (objects, slots): (&[Template], &[Slot]) = match self {
            Self::Objects(templates) => (templates, &[]),
            Self::Command(slots) => (&[], slots),
        };
        let bound = slots.iter().filter_map(|slot| match slot {
            Slot::Bound(template) => Some(template),
            Slot::Fixed(_) => None,
        });
        objects.iter().chain(bound)
    }
}

impl Function {
    /// The needs that count for these arguments, and name all of the grains, pillar or options.
    pub fn whole_data(&self, values: &Dict) -> Vec<Capability> {
        let is_whole = |need: &&Need| {
            need.capability().kind() == Kind::Key
                && need.templates() == ["*"]
                && self.counts(need, values)
        };
        self.needs
            .iter()
            .filter(is_whole)
            .map(Need::capability)
            .collect()
    }

    /// Whether the `when` of `need` holds for these arguments.
    fn counts(&self, need: &Need, values: &Dict) -> bool {
        // Zero is root's number.
        let is_set = |name: &str| {
            let value = self.argument(values, name);
            value.is_some_and(|value| value.is_true() || matches!(value, Value::Int(0)))
        };
        need.when()
            .is_none_or(|condition| match condition.strip_prefix('!') {
                Some(name) => !is_set(name),
                None => is_set(condition),
            })
    }
}

/// What the manifest allows one call.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    /// Whether there is no manifest.
    is_unstated: bool,
    objects: Vec<(Capability, Pattern)>,
    commands: Vec<(Capability, CommandPattern)>,
    /// Where the paths among `objects` led before the call changed anything.
    rerouted: OnceLock<Vec<(Capability, Pattern)>>,
    /// What the host last made of a shell line that is a template.
    rendered_line: Mutex<Option<String>>,
}

impl Needs {
    /// For code that has no manifest. It may ask for anything, but not vouch that something changes nothing.
    pub fn unstated() -> Self {
        Self {
            is_unstated: true,
            ..Self::default()
        }
    }

    pub fn bind(function: &Function, values: &Dict, lookups: &dyn Lookups) -> Self {
        let argument = |name: &str| function.argument(values, name);
        let word = |slot: &Slot| match slot {
            Slot::Fixed(word) => Some(word.clone()),
            Slot::Bound(template) => {
                let choices: Vec<_> = template
                    .bind(&argument, lookups)
                    .into_iter()
                    .map(|pattern| pattern.text)
                    .collect();
                let word = if template.is_list() {
                    Word::Many
                } else {
                    Word::One
                };
                (!choices.is_empty()).then(|| word(choices))
            }
        };
        let mut needs = Self::default();
        needs.objects.reserve(function.needs.len());
        for need in function
            .needs
            .iter()
            .filter(|need| function.counts(need, values))
        {
            let can = need.capability();
            match &need.shape {
                Shape::Objects(templates) => {
                    let patterns = templates
                        .iter()
                        .flat_map(|template| template.bind(&argument, lookups));
                    needs.objects.extend(patterns.map(|pattern| (can, pattern)));
                }
                Shape::Command(slots) => {
                    let words: Option<_> = slots.iter().map(word).collect();
                    needs
                        .commands
                        .extend(words.map(|words| (can, CommandPattern(words))));
                }
            }
        }
        needs
    }

    pub fn pin(&self, links: &dyn Links) {
        self.rerouted.get_or_init(|| {
            // Several capabilities mostly name one path, which is resolved once.
            let mut last: Option<(&Pattern, Vec<Pattern>)> = None;
            let mut all = Vec::new();
            for (can, pattern) in self
                .objects
                .iter()
                .filter(|(can, _)| can.kind() == Kind::Path)
            {
                let known = last.take().filter(|(known, _)| *known == pattern);
                let (_, found) = last.insert(
                    known.unwrap_or_else(|| (pattern, rerouted(pattern, links, |_| false))),
                );
                all.extend(found.iter().map(|pattern| (*can, pattern.clone())));
            }
            all
        });
    }

    pub fn note_rendered(&self, text: &str, rendered: &str) {
        if self.allow(&Request::name(Capability::Shell, text))
            && let Ok(mut line) = self.rendered_line.lock()
        {
            *line = Some(rendered.to_owned());
        }
    }

    /// Whether a manifest names `request` in particular.
    pub fn name(&self, request: &Request<'_>) -> bool {
        !self.is_unstated && self.allow(request)
    }

    pub fn allow(&self, request: &Request<'_>) -> bool {
        let wanted = request.capability;
        if self.is_unstated {
            return !wanted.is_a_promise();
        }
        if let (Capability::Shell, Object::Name(asked)) = (wanted, request.object)
            && (self.rendered_line.lock()).is_ok_and(|line| line.as_deref() == Some(asked))
        {
            return true;
        }
        let kind = wanted.kind();
        let all = self
            .objects
            .iter()
            .chain(self.rerouted.get().into_iter().flatten());
        let mut patterns = all
            .filter(|(can, _)| match can {
                Capability::Send if request.is_web_fetch() => true,
                // As with a probe, where a caller cannot vouch for it.
                Capability::Consult if wanted == Capability::Connect => true,
                _ => can.includes(wanted),
            })
            .map(|(_, pattern)| pattern);
        match (kind, request.object) {
            (Kind::Nothing, _) => patterns.next().is_some(),
            (Kind::Path, Object::Path(path)) => {
                patterns.any(|pattern| covers(pattern, wanted, path))
            }
            (Kind::Url | Kind::Address | Kind::Key | Kind::Name, Object::Name(name)) => {
                patterns.any(|pattern| pattern.matches(kind, name.as_bytes()))
            }
            // A probe runs as a change where a caller cannot vouch for it.
            (Kind::Command, Object::Command(words)) => (self.commands.iter())
                .filter(|(can, _)| *can == wanted || *can == Capability::Probe)
                .any(|(_, pattern)| pattern.matches(words)),
            _ => false,
        }
    }

    /// The objects on which the call has `wanted`, for a denial to list.
    pub fn describe(&self, wanted: Capability) -> Vec<String> {
        let objects = self
            .objects
            .iter()
            .map(|(can, pattern)| (can, pattern.to_string()));
        let commands = self
            .commands
            .iter()
            .map(|(can, pattern)| (can, pattern.to_string()));
        let mut texts: Vec<_> = objects
            .chain(commands)
            .filter(|(can, _)| can.includes(wanted))
            .map(|(_, text)| text)
            .collect();
        texts.dedup();
        texts
    }
}
