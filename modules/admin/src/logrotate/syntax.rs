//! Where each directive and block of a configuration file is.

use std::ops::Range;

use saltern_sdk::Value;

/// The directives that a script follows, up to `endscript`.
pub const SCRIPTS: [&str; 5] = [
    "firstaction",
    "lastaction",
    "prerotate",
    "postrotate",
    "preremove",
];

/// A directive, with its script if it has one.
pub struct Directive {
    pub name: String,
    /// `True` for a bare one, and a list of lines for a script.
    pub value: Value,
    pub lines: Range<usize>,
}

/// The directives for some logs.
#[derive(Default)]
pub struct Block {
    pub logs: Vec<String>,
    pub directives: Vec<Directive>,
    /// The lines from its first log to its `{`.
    pub heading: Range<usize>,
    /// The line of its `}`.
    pub end: usize,
}

pub enum Item {
    Directive(Directive),
    Block(Block),
}

/// A number, if the text is one.
pub fn loose(text: &str) -> Value {
    text.parse::<i64>()
        .map_or_else(|_| text.into(), Value::from)
}

/// The words of a heading. One in quotes may hold blanks, and keeps its quotes.
pub fn logs(line: &str) -> Vec<String> {
    let mut quote = None;
    let ends_word = |c: char| {
        match quote {
            None if matches!(c, '"' | '\'') => quote = Some(c),
            Some(open) if c == open => quote = None,
            _ => {}
        }
        quote.is_none() && (c.is_whitespace() || c == '{')
    };
    let words = line.split(ends_word).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// Reads a file's lines. The error is the number of the line that opens what is never closed.
pub fn parse(lines: &[String]) -> Result<Vec<Item>, usize> {
    let (mut items, mut block, mut is_open) = (Vec::new(), None::<Block>, false);
    let mut numbered = lines.iter().map(|line| line.trim()).enumerate();
    while let Some((at, line)) = numbered.next() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let first = line.split_whitespace().next().unwrap_or_default();
        let names_logs =
            first.starts_with(['/', '~', '"', '\'']) || first.contains(['*', '?', '[']);
        if !is_open && (names_logs || line.ends_with('{')) {
            let block = block.get_or_insert_with(|| Block {
                heading: at..at,
                ..Block::default()
            });
            block.logs.extend(logs(line));
            block.heading.end = at + 1;
            is_open = line.ends_with('{');
        } else if is_open && line.starts_with('}') {
            items.extend(block.take().map(|it| Item::Block(Block { end: at, ..it })));
            is_open = false;
        } else {
            let directive = directive(at, line, &mut numbered).ok_or(at + 1)?;
            match &mut block {
                Some(block) => block.directives.push(directive),
                None => items.push(Item::Directive(directive)),
            }
        }
    }
    block.map_or(Ok(items), |open| Err(open.heading.start + 1))
}

fn directive<'a>(
    at: usize,
    line: &str,
    rest: impl Iterator<Item = (usize, &'a str)>,
) -> Option<Directive> {
    let separates = |c: char| c.is_whitespace() || c == '=';
    let (name, arguments) = line.split_once(separates).unwrap_or((line, ""));
    let arguments = Vec::from_iter(arguments.trim_start_matches(separates).split_whitespace());
    let (value, last) = match &arguments[..] {
        [] if SCRIPTS.contains(&name) => script(rest)?,
        [] => (true.into(), at),
        words => (loose(&words.join(" ")), at),
    };
    Some(Directive {
        name: name.to_owned(),
        value,
        lines: at..last + 1,
    })
}

/// A script's lines, and where its `endscript` is.
fn script<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Option<(Value, usize)> {
    let mut script = Vec::new();
    for (at, line) in lines {
        if line == "endscript" {
            return Some((script.into(), at));
        }
        script.push(line);
    }
    None
}
