//! Contents that come from the state, the pillar or the grains.

use saltern_sdk::content::Builder;
use saltern_sdk::file::{Encoding, Unencodable};
use saltern_sdk::sources::{self, Template};
use saltern_sdk::{Args, Content, Error, Needs, Result, Value, ValueExt, bail, context, needs};

/// What [`Contents`] needs. A key with another delimiter is not one that a grant can name.
pub const NEEDS: Needs = needs![
    pillar("{contents_pillar[]}"),
    grain("{contents_grains[]}"),
    pillar("*", when = "contents_delimiter"),
    grain("*", when = "contents_delimiter"),
];

/// The encoding of a file that is written from text.
#[derive(Args)]
pub struct Encoded {
    /// The file's encoding, if not UTF-8.
    pub encoding: Option<Encoding>,
    /// What becomes of a character that the encoding lacks.
    #[arg(default = "strict")]
    encoding_errors: Unencodable,
}

impl Encoded {
    /// `text` in this encoding.
    pub fn content(&self, text: &str) -> Result<Content> {
        match self.encoding {
            Some(encoding) => Content::from_bytes(&encoding.encode(text, self.encoding_errors)?),
            None => Content::from_bytes(text.as_bytes()),
        }
    }
}

/// The `contents` arguments of `file.managed`.
#[derive(Args)]
pub struct Contents {
    /// The file's text, or a list of its lines.
    contents: Value,
    /// The pillar key that holds the contents, or a list of keys.
    contents_pillar: Vec<String>,
    /// The grain that holds the contents, or a list of grains.
    contents_grains: Vec<String>,
    /// End the contents with a newline. If false, final newlines are removed.
    #[arg(default = true)]
    contents_newline: bool,
    /// What separates the parts of those keys, if not `:`.
    contents_delimiter: Option<String>,
    /// Accept empty contents.
    #[arg(default = true)]
    allow_empty: bool,
    #[arg(flatten)]
    encoded: Encoded,
}

impl Contents {
    /// Whether the state gives contents, in one of the three ways.
    pub fn is_given(&self) -> Result<bool> {
        let ways = [
            !self.contents.is_null(),
            !self.contents_pillar.is_empty(),
            !self.contents_grains.is_empty(),
        ];
        match ways.into_iter().filter(|given| *given).count() {
            count @ 0..=1 => Ok(count == 1),
            _ => bail!(
                "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted"
            ),
        }
    }

    /// The contents, rendered for the file `rendered_for` if they are a template.
    pub fn resolve(&self, rendered_for: Option<&str>) -> Result<Content> {
        let (label, keys) = match (&self.contents_pillar[..], &self.contents_grains[..]) {
            ([], []) => ("'contents'", &[][..]),
            ([], keys) => ("contents_grains", keys),
            (keys, _) => ("contents_pillar", keys),
        };
        let looked_up;
        let value = match keys {
            [] => &self.contents,
            keys => {
                looked_up = self.look_up(keys)?;
                &looked_up
            }
        };
        if !self.allow_empty && !value.is_true() {
            let label = [label, &keys.join(", ")].join(" ");
            bail!(
                "{} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.",
                label.trim_end()
            );
        }
        let text = match (value, value.to_bytes().map(String::from_utf8)) {
            (_, Some(Err(_))) if rendered_for.is_some() => {
                bail!("The value of {label} is binary, and cannot be a template")
            }
            (_, Some(Err(binary))) => return Content::from_bytes(binary.as_bytes()),
            (_, Some(Ok(text))) => as_lines([text]),
            (Value::Array(items), _) if items.is_empty() => {
                bail!("The value of {label} is an empty list. Use '' for an empty file.")
            }
            (Value::Array(items), _) => as_lines(items.iter().map(Value::to_text)),
            (scalar, _) => as_lines([scalar.to_text()]),
        };
        match rendered_for {
            Some(path) => self.render(keys, value, path),
            None => self.finish(&text),
        }
    }

    fn finish(&self, text: &str) -> Result<Content> {
        self.encoded.content(if self.contents_newline {
            text
        } else {
            text.trim_end_matches('\n')
        })
    }

    /// Renders on the host, and reads the result only if it must be changed.
    fn render(&self, keys: &[String], raw: &Value, path: &str) -> Result<Content> {
        let template = |key: &String| {
            let key = self.parts(key).join(":");
            if self.contents_pillar.is_empty() {
                Template::Grain(key)
            } else {
                Template::Pillar(key)
            }
        };
        let templates = match keys {
            [] => vec![Template::Argument("contents".into())],
            keys => keys.iter().map(template).collect(),
        };
        let builder = Builder::new();
        for (index, template) in templates.iter().enumerate() {
            if index > 0 {
                builder.write(b"\n")?;
            }
            builder.append(&sources::render(template, path)?)?;
        }
        let last = raw
            .as_array()
            .and_then(|lines| lines.last())
            .unwrap_or(raw)
            .to_text();
        let is_unfinished = !last.is_empty() && !last.ends_with('\n');
        if is_unfinished && self.contents_newline {
            builder.write(b"\n")?;
        }
        let rendered = Builder::finish(builder)?;
        if self.encoded.encoding.is_none() && (self.contents_newline || is_unfinished) {
            return Ok(rendered);
        }
        self.finish(&String::from_utf8_lossy(&rendered.to_bytes()?))
    }

    /// The value under one key, or those under several as lines of one text.
    fn look_up(&self, keys: &[String]) -> Result<Value> {
        let (what, get): (_, fn(&str) -> _) = if self.contents_pillar.is_empty() {
            ("Grain", context::grain)
        } else {
            ("Pillar", context::pillar)
        };
        let one = |key: &String| {
            let parts = self.parts(key);
            // The host splits a key at colons, so from a part that has one we go on by ourselves.
            let (plain, rest) =
                parts.split_at(parts.iter().take_while(|part| !part.contains(':')).count());
            let found = get(&plain.join(":"))?;
            let found = rest
                .iter()
                .fold(found, |value, part| value?.get_mut(part).map(Value::take));
            found.ok_or_else(|| Error::Failed(format!("{what} {key} does not exist")))
        };
        match keys {
            [key] => one(key),
            keys => Ok(keys
                .iter()
                .map(|key| Ok(one(key)?.to_text()))
                .collect::<Result<Vec<_>>>()?
                .join("\n")
                .into()),
        }
    }

    fn parts<'a>(&self, key: &'a str) -> Vec<&'a str> {
        key.split(
            self.contents_delimiter
                .as_deref()
                .filter(|it| !it.is_empty())
                .unwrap_or(":"),
        )
        .collect()
    }
}

/// The lines of all `parts`, each ending in LF. As in Salt, an empty part has no line.
fn as_lines(parts: impl IntoIterator<Item = String>) -> String {
    let mut text = String::new();
    for part in parts {
        text.extend(part.lines().flat_map(|line| [line, "\n"]));
    }
    text
}
