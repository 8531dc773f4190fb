//! Builds values from libyaml's events.

use libyaml_safer::{EventData, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};
use saltern_value::{Dict, MAX_DEPTH, Map, Str, Value};

use super::events::Events;
use super::{Lines, scalar, tags};
use crate::{Error, Position, Result};

/// How much one document may ask for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The length of the text, in bytes.
    pub size: usize,
    /// How many values it holds. A short one takes far more memory than text.
    pub values: usize,
    /// How deep values nest, aliases included. It cannot exceed [`MAX_DEPTH`].
    pub depth: usize,
    /// The memory that copies of all aliases would take, in bytes.
    pub alias_expansion: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            size: 64 << 20,
            values: 2_000_000,
            depth: 128,
            alias_expansion: 64 << 20,
        }
    }
}

/// How to read a document.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Whether to read as Salt's `yaml` renderer does for states and pillar: dicts are
    /// [marked as ordered](Dict::with_ordered), and an alias shares its anchor's value. Otherwise,
    /// as in `load_yaml` and `import_yaml`, dicts are plain and an alias is a copy.
    pub ordered: bool,
    /// Whether to read another program's file: by YAML 1.1's own rules, in which `0400` is 256, and
    /// with [the spellings](crate::spelling) of its scalars.
    pub spellings: bool,
    /// The limits.
    pub limits: Limits,
}

impl ParseOptions {
    /// Sets [`ordered`](#structfield.ordered).
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered, ..self }
    }

    /// Sets [`limits`](#structfield.limits).
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }
}

/// Reads one document. An empty one is `None`.
pub fn parse(text: &str) -> Result<Value> {
    parse_with(text, &ParseOptions::default())
}

/// As [`parse`], with options.
pub fn parse_with(text: &str, options: &ParseOptions) -> Result<Value> {
    Ok(load(text, options, false)?.value)
}

/// As [`parse_with`], and gives the line of each key and list item too.
pub fn parse_with_lines(text: &str, options: &ParseOptions) -> Result<(Value, Lines)> {
    load(text, options, true).map(|node| (node.value, node.lines))
}

fn load(text: &str, options: &ParseOptions, wants_lines: bool) -> Result<Node> {
    if text.len() > options.limits.size {
        let limit = options.limits.size;
        return Err(Error::new(format!(
            "the YAML is larger than the limit of {limit} bytes (yaml_size)"
        )));
    }
    let text = super::surrogates::join(text.strip_prefix('\u{feff}').unwrap_or(text));
    let text = tags::set_apart(&text);
    let mut loader = Loader {
        events: Events::new(&text),
        options,
        wants_lines,
        anchors: FxHashMap::default(),
        texts: FxHashSet::default(),
        expansion: 0,
        values: 0,
    };
    let mut document = None;
    loop {
        match loader.events.next()? {
            (EventData::StreamEnd, _) => return Ok(document.unwrap_or_default()),
            (EventData::DocumentStart { .. }, at) if document.is_some() => {
                return Err(Error::at(
                    at,
                    "a second YAML document starts here; remove the ---",
                ));
            }
            (EventData::DocumentStart { .. }, _) => {
                let (event, at) = loader.events.next()?;
                document = Some(loader.node(event, at, 1)?);
            }
            _ => {}
        }
    }
}

#[derive(Clone, Default)]
struct Node {
    value: Value,
    lines: Lines,
    /// Roughly its size in memory, with aliases copied.
    weight: usize,
    /// The number of levels below it.
    height: usize,
}

impl Node {
    /// What a value weighs apart from its text.
    const OVERHEAD: usize = 64;

    fn contain(&mut self, child: &Node) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

struct Loader<'a> {
    events: Events<'a>,
    options: &'a ParseOptions,
    wants_lines: bool,
    anchors: FxHashMap<String, Node>,
    /// Each text so far. What a template's loop has repeated is then held once.
    texts: FxHashSet<Str>,
    expansion: usize,
    values: usize,
}

impl Loader<'_> {
    fn node(&mut self, event: EventData, at: Position, depth: usize) -> Result<Node> {
        self.check_depth(depth, at)?;
        self.count(at)?;
        let mut node = Node {
            weight: Node::OVERHEAD,
            ..Node::default()
        };
        let anchor = match event {
            EventData::Scalar {
                anchor,
                tag,
                value,
                style,
                ..
            } => {
                node.weight += value.len();
                node.value = match tag.as_deref() {
                    None if self.options.spellings => {
                        scalar::spelt(&value, style == ScalarStyle::Plain)
                    }
                    None if style != ScalarStyle::Plain => value.into(),
                    Some("!") if value.is_empty() => value.into(),
                    None | Some("!") => scalar::plain_scalar(&value),
                    Some(tag) => {
                        scalar::tagged(short_tag(tag), &value).ok_or_else(|| bad_tag(tag, at))?
                    }
                };
                if let Value::Str(text) = &mut node.value {
                    self.share(text);
                }
                anchor
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                let items = self.sequence(&mut node, depth)?;
                node.value = match tag.as_deref().map(short_tag) {
                    None | Some("!" | "seq") => items.into(),
                    Some("omap" | "pairs") if let Some(pairs) = pairs(&items) => pairs,
                    Some(_) => return Err(bad_tag(&tag.unwrap_or_default(), at)),
                };
                anchor
            }
            EventData::MappingStart { anchor, tag, .. } => {
                let dict = Dict::from(self.mapping(&mut node, depth)?);
                node.value = match tag.as_deref().map(short_tag) {
                    None | Some("!" | "map" | "omap") => {
                        dict.with_ordered(self.options.ordered).into()
                    }
                    Some("set") => dict.keys().collect(),
                    Some(_) => return Err(bad_tag(&tag.unwrap_or_default(), at)),
                };
                anchor
            }
            EventData::Alias { anchor } => {
                node = self.alias(&anchor, at, depth)?;
                None
            }
            _ => return Err(Error::at(at, "expected a value")),
        };
        node.lines.line = at.line;
        if let Some(anchor) = anchor {
            self.anchors.insert(
                anchor,
                Node {
                    value: node.value.clone(),
                    lines: Lines::default(),
                    ..node
                },
            );
        }
        Ok(node)
    }

    fn share(&mut self, text: &mut Str) {
        match self.texts.get(text) {
            Some(known) => *text = known.clone(),
            None => drop(self.texts.insert(text.clone())),
        }
    }

    fn count(&mut self, at: Position) -> Result<()> {
        self.values += 1;
        let limit = self.options.limits.values;
        if self.values > limit {
            return Err(Error::at(
                at,
                format!("the YAML holds more than the limit of {limit} values (yaml_values)"),
            ));
        }
        Ok(())
    }

    fn check_depth(&self, depth: usize, at: Position) -> Result<()> {
        let limit = self.options.limits.depth.min(MAX_DEPTH);
        if depth > limit {
            return Err(Error::at(
                at,
                format!("the YAML is nested deeper than the limit of {limit} levels (yaml_depth)"),
            ));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: &str, at: Position, depth: usize) -> Result<Node> {
        let mut node = self.anchors.get(anchor).cloned().ok_or_else(|| {
            Error::at(
                at,
                "found undefined alias; put a value that starts with * in quotes",
            )
        })?;
        self.check_depth(depth + node.height, at)?;
        self.expansion += node.weight;
        let limit = self.options.limits.alias_expansion;
        if self.expansion > limit {
            return Err(Error::at(
                at,
                format!("YAML aliases expand beyond the limit of {limit} bytes (yaml_aliases)"),
            ));
        }
        if !self.options.ordered {
            node.value = node.value.deep_copy();
        }
        Ok(node)
    }

    fn sequence(&mut self, parent: &mut Node, depth: usize) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        loop {
            let item = match self.events.next()? {
                (EventData::SequenceEnd, _) => return Ok(items),
                (event, at) => self.node(event, at, depth + 1)?,
            };
            parent.contain(&item);
            if self.wants_lines {
                parent
                    .lines
                    .children
                    .insert(items.len().to_string().into(), item.lines);
            }
            items.push(item.value);
        }
    }

    fn mapping(&mut self, parent: &mut Node, depth: usize) -> Result<Map> {
        let (mut own, mut inherited) = (Map::default(), Map::default());
        let mut positions = Vec::new();
        loop {
            let (event, at) = self.events.next()?;
            let is_merge = match &event {
                EventData::MappingEnd => return Ok(with_inherited(own, inherited)),
                EventData::Scalar {
                    value,
                    plain_implicit,
                    ..
                } => *plain_implicit && value == "<<",
                _ => false,
            };
            let key = self.node(event, at, depth + 1)?;
            if !key.value.is_hashable() {
                let message = "a list or mapping is used as a key; is there a {{ }} that Jinja did not render?";
                return Err(Error::at(at, message));
            }
            if !is_merge && let Some(first) = own.get_index_of(&key.value) {
                let error = Error::at(
                    at,
                    format!(
                        "found conflicting ID '{}'",
                        key.value.to_str().escape_debug()
                    ),
                );
                return Err(Error {
                    related: Some(("first used", positions[first])),
                    ..error
                });
            }
            let (event, value_at) = self.events.next()?;
            let entry = self.node(event, value_at, depth + 1)?;
            parent.contain(&key);
            parent.contain(&entry);
            if is_merge {
                inherit(&mut inherited, entry.value, value_at)?;
                continue;
            }
            if self.wants_lines {
                parent.lines.children.insert(
                    key.value.to_str(),
                    Lines {
                        line: at.line,
                        ..entry.lines
                    },
                );
            }
            positions.push(at);
            own.insert(key.value, entry.value);
        }
    }
}

/// Takes in the value of a `<<` key. In a list of mappings, the earlier ones win.
fn inherit(inherited: &mut Map, sources: Value, at: Position) -> Result<()> {
    for source in sources.one_or_many().iter().rev() {
        let source = source
            .as_dict()
            .ok_or_else(|| Error::at(at, "<< takes a mapping or a list of mappings"))?;
        inherited.extend(source.iter());
    }
    Ok(())
}

/// In Salt's order: what is inherited and not overridden, then the mapping's own entries.
fn with_inherited(own: Map, mut inherited: Map) -> Map {
    if inherited.is_empty() {
        return own;
    }
    inherited.retain(|key, _| !own.contains_key(key));
    inherited.extend(own);
    inherited
}

/// Mappings of one entry each, as a list of tuples.
fn pairs(items: &[Value]) -> Option<Value> {
    let pair = |item: &Value| {
        let entry = item
            .as_dict()
            .filter(|dict| dict.len() == 1)?
            .iter()
            .next()?;
        Some(Value::Tuple(<[Value; 2]>::from(entry).into()))
    };
    items.iter().map(pair).collect()
}

/// `int` for `!!int`. No tag outside YAML's own has a meaning, but for the bare `!`.
fn short_tag(tag: &str) -> &str {
    tag.strip_prefix("tag:yaml.org,2002:")
        .unwrap_or(if tag == "!" { tag } else { "" })
}

fn bad_tag(tag: &str, at: Position) -> Error {
    // An unknown tag is not quoted: it is often a password that starts with `!`.
    Error::at(
        at,
        match short_tag(tag) {
            "" => "this tag is not known; put a value that starts with ! in quotes".into(),
            name => format!("this value cannot be read as !!{name}"),
        },
    )
}
