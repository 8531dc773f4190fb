//! Writes YAML through libyaml's emitter, which decides on quotes and folds lines.

use base64::prelude::{BASE64_STANDARD, Engine};
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use rustc_hash::FxHashMap;
use saltern_value::{Dict, MAX_DEPTH, Value, float_repr};

use super::scalar::reads_as_text;
use crate::sort::sort_by_key;
use crate::spelling::Spelling;
use crate::{Error, Result};

/// The arguments of PyYAML's `dump`. The default is that of Salt's `safe_dump`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpOptions {
    /// `default_flow_style`. With `None`, only collections of scalars are in flow style.
    pub flow_style: Option<bool>,
    /// `default_style`: one of `'`, `"`, `|` and `>`.
    pub scalar_style: Option<char>,
    /// Spaces for each level. The emitter takes 2 to 9, and uses 2 for anything else.
    pub indent: i32,
    /// The column at which lines fold. A negative one never folds.
    pub width: i32,
    /// Whether to write what is not ASCII as it is.
    pub allow_unicode: bool,
    /// Whether to sort the keys of dicts.
    pub sort_keys: bool,
    /// Whether [ordered dicts](Dict::with_ordered) are exempt from sorting.
    pub keep_ordered: bool,
    /// Whether to begin with `---`.
    pub explicit_start: bool,
    /// Whether to end with `...`.
    pub explicit_end: bool,
    /// Whether to write every tag, in YAML's canonical form.
    pub canonical: bool,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            flow_style: None,
            scalar_style: None,
            indent: 2,
            width: 80,
            allow_unicode: true,
            sort_keys: true,
            keep_ordered: true,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
        }
    }
}

impl DumpOptions {
    /// The defaults of Salt's `yaml` serializer, which `slsutil.serialize` and `file.serialize` use.
    pub fn serializer() -> Self {
        Self {
            allow_unicode: false,
            keep_ordered: false,
            ..Self::default()
        }
    }

    /// Sets [`flow_style`](#structfield.flow_style): true for `| yaml`, false for the outputter.
    pub fn flow_style(self, flow_style: impl Into<Option<bool>>) -> Self {
        Self {
            flow_style: flow_style.into(),
            ..self
        }
    }

    /// Sets [`indent`](#structfield.indent).
    pub fn indent(self, indent: i32) -> Self {
        Self { indent, ..self }
    }
}

/// Writes a document, with its final newline. A list or dict that occurs twice gets an anchor.
pub fn dump(value: &Value, options: &DumpOptions) -> Result<String> {
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut out);
    emitter.set_indent(options.indent);
    emitter.set_width(options.width);
    emitter.set_unicode(options.allow_unicode);
    emitter.set_canonical(options.canonical);
    let mut writer = Writer {
        emitter,
        options,
        seen: FxHashMap::default(),
        anchors: 0,
    };
    let root = writer.plan(value, 0)?;
    writer.emit(Event::stream_start(Encoding::Utf8))?;
    writer.emit(Event::document_start(None, &[], !options.explicit_start))?;
    writer.write(&root)?;
    writer.emit(Event::document_end(!options.explicit_end))?;
    writer.emit(Event::stream_end())?;
    drop(writer);
    String::from_utf8(out).map_err(|_| Error::new("the YAML emitter wrote text that is not UTF-8"))
}

/// As [`dump`], without the final newline or `...`: what `| yaml` and the serializer give.
pub fn dump_trimmed(value: &Value, options: &DumpOptions) -> Result<String> {
    let text = dump(value, options)?;
    Ok(text
        .strip_suffix("\n...\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(&text)
        .into())
}

/// The document is planned first, because an anchor is written before its alias is met.
enum Node {
    Scalar {
        tag: &'static str,
        text: String,
    },
    /// A scalar as it was read.
    Spelt {
        text: String,
        is_quoted: bool,
    },
    Alias(usize),
    /// The children of a mapping are its keys and values in turn.
    Collection {
        id: Option<usize>,
        is_mapping: bool,
        children: Vec<Node>,
    },
}

struct Writer<'a> {
    emitter: Emitter<'a>,
    options: &'a DumpOptions,
    /// Each list and dict so far, kept alive so that its id stays its own, and its anchor.
    seen: FxHashMap<usize, (Value, Option<String>)>,
    anchors: usize,
}

impl Writer<'_> {
    fn plan(&mut self, value: &Value, depth: usize) -> Result<Node> {
        let scalar = |tag, text| Ok(Node::Scalar { tag, text });
        let children = match value {
            _ if depth > MAX_DEPTH => return Err(Error::too_deep()),
            _ if let Some(id) = value.id().filter(|id| self.seen.contains_key(id)) => {
                return Ok(self.alias(id));
            }
            _ if let Some(Spelling {
                text, is_quoted, ..
            }) = value.as_object() =>
            {
                return Ok(Node::Spelt {
                    text: text.clone(),
                    is_quoted: *is_quoted,
                });
            }
            Value::None => return scalar("null", "null".into()),
            Value::Bool(flag) => return scalar("bool", flag.to_string()),
            Value::Int(number) => return scalar("int", number.to_string()),
            Value::Float(number) => return scalar("float", float_text(*number)),
            Value::Str(text) => return scalar("str", text.to_string()),
            Value::Bytes(bytes) => {
                return scalar(
                    "binary",
                    bytes
                        .chunks(57)
                        .map(|line| BASE64_STANDARD.encode(line) + "\n")
                        .collect(),
                );
            }
            Value::Object(object) => match object.as_data() {
                Some(data) => return self.plan(&data, depth + 1),
                None => return scalar("null", "NULL".into()),
            },
            Value::Tuple(_) | Value::List(_) => value.items().unwrap_or_default(),
            Value::Dict(dict) => self.keys_and_values(dict),
        };
        self.seen
            .extend(value.id().map(|id| (id, (value.clone(), None))));
        let children = children
            .iter()
            .map(|child| self.plan(child, depth + 1))
            .collect::<Result<_>>()?;
        Ok(Node::Collection {
            id: value.id(),
            is_mapping: value.as_dict().is_some(),
            children,
        })
    }

    fn alias(&mut self, id: usize) -> Node {
        if let Some((_, anchor @ None)) = self.seen.get_mut(&id) {
            self.anchors += 1;
            *anchor = Some(format!("id{:03}", self.anchors));
        }
        Node::Alias(id)
    }

    fn keys_and_values(&self, dict: &Dict) -> Vec<Value> {
        let mut entries: Vec<_> = dict.iter().collect();
        if self.options.sort_keys && !(self.options.keep_ordered && dict.is_ordered()) {
            sort_by_key(&mut entries);
        }
        entries.into_iter().flat_map(<[Value; 2]>::from).collect()
    }

    fn anchor(&self, id: Option<usize>) -> Option<&str> {
        self.seen.get(&id?)?.1.as_deref()
    }

    fn scalar_style(&self, tag: &str) -> ScalarStyle {
        match self.options.scalar_style {
            _ if tag == "binary" => ScalarStyle::Literal,
            Some('|') => ScalarStyle::Literal,
            Some('>') => ScalarStyle::Folded,
            Some('"') => ScalarStyle::DoubleQuoted,
            Some('\'') => ScalarStyle::SingleQuoted,
            _ => ScalarStyle::Plain,
        }
    }

    fn write(&mut self, node: &Node) -> Result<()> {
        match node {
            Node::Alias(id) => self.emit(Event::alias(self.anchor(Some(*id)).unwrap_or_default())),
            Node::Spelt { text, is_quoted } => self.emit(Event::scalar(
                None,
                None,
                text,
                !is_quoted,
                true,
                ScalarStyle::Plain,
            )),
            Node::Scalar { tag, text } => {
                let is_text = *tag == "str";
                let implicit = if is_text {
                    reads_as_text(text)
                } else {
                    *tag != "binary"
                };
                let (style, tag) = (self.scalar_style(tag), format!("tag:yaml.org,2002:{tag}"));
                self.emit(Event::scalar(
                    None,
                    Some(&tag),
                    text,
                    implicit,
                    is_text,
                    style,
                ))
            }
            Node::Collection {
                id,
                is_mapping,
                children,
            } => {
                let is_plain = |child: &Node| matches!(child, Node::Scalar { tag, .. } if self.scalar_style(tag) == ScalarStyle::Plain);
                let flow = self
                    .options
                    .flow_style
                    .unwrap_or_else(|| children.iter().all(is_plain));
                let anchor = self.anchor(*id);
                let (start, end) = if *is_mapping {
                    let style = if flow {
                        MappingStyle::Flow
                    } else {
                        MappingStyle::Block
                    };
                    (
                        Event::mapping_start(anchor, Some("tag:yaml.org,2002:map"), true, style),
                        Event::mapping_end(),
                    )
                } else {
                    let style = if flow {
                        SequenceStyle::Flow
                    } else {
                        SequenceStyle::Block
                    };
                    (
                        Event::sequence_start(anchor, Some("tag:yaml.org,2002:seq"), true, style),
                        Event::sequence_end(),
                    )
                };
                self.emit(start)?;
                children.iter().try_for_each(|child| self.write(child))?;
                self.emit(end)
            }
        }
    }

    fn emit(&mut self, event: Event) -> Result<()> {
        self.emitter
            .emit(event)
            .map_err(|error| Error::new(error.to_string()))
    }
}

/// YAML 1.1 takes a number for a float only if it has a point.
fn float_text(number: f64) -> String {
    match float_repr(number) {
        text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
        text if !text.contains('.') => text.replace('e', ".0e"),
        text => text,
    }
}
