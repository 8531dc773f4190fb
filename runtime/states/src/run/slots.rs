//! Slots: `__slot__:salt:function(arguments).key ~ text`, which is evaluated just before its state runs.

use saltern_value::{Dict, Value};

use super::call::Author;
use crate::CallError;

const PREFIX: &str = "__slot__:";

/// Salt looks for slots in an argument, in its items, and in the dicts among a list's items.
fn opens(value: &Value, parent: Option<&Value>, depth: usize) -> bool {
    depth == 0
        || (depth == 1
            && value.as_dict().is_some()
            && parent.is_some_and(|it| it.as_list().is_some()))
}

impl Author<'_> {
    /// A copy of the arguments, with each slot replaced by its value.
    pub(super) fn fill_slots(&mut self, args: &Dict) -> Result<Dict, CallError> {
        let filled = args.copy();
        for (key, value) in args.iter() {
            if let Some(value) = self.fill(&value, None, 0)? {
                filled.insert(key, value);
            }
        }
        Ok(filled)
    }

    /// `None` if there is no slot in it.
    fn fill(
        &mut self,
        value: &Value,
        parent: Option<&Value>,
        depth: usize,
    ) -> Result<Option<Value>, CallError> {
        match value {
            Value::Str(text) if text.starts_with(PREFIX) => self.evaluate(text),
            Value::Dict(dict) if opens(value, parent, depth) => {
                let mut copy = None;
                for (key, item) in dict.iter() {
                    if let Some(item) = self.fill(&item, Some(value), depth + 1)? {
                        copy.get_or_insert_with(|| dict.copy()).insert(key, item);
                    }
                }
                Ok(copy.map(Value::from))
            }
            Value::List(list) if opens(value, parent, depth) => {
                let mut copy = None;
                for (at, item) in list.iter().enumerate() {
                    if let Some(item) = self.fill(&item, Some(value), depth + 1)? {
                        copy.get_or_insert_with(|| list.snapshot().to_vec())[at] = item;
                    }
                }
                Ok(copy.map(Value::from))
            }
            _ => Ok(None),
        }
    }

    /// A slot that cannot be filled fails its state. Salt would hand on the slot's own text.
    fn evaluate(&mut self, text: &str) -> Result<Option<Value>, CallError> {
        let cannot = |why: &str| CallError::Failed(format!("Cannot fill the slot '{text}': {why}"));
        let slot = text[PREFIX.len()..]
            .strip_prefix("salt:")
            .and_then(Slot::parse);
        let slot =
            slot.ok_or_else(|| cannot("write it as __slot__:salt:module.function(arguments)"))?;
        if self.modules.function_signature(slot.function).is_none() {
            let mut problem = format!("'{}' is not available", slot.function);
            problem.extend((self.modules.obstacle(slot.function)).map(|it| format!(". {it}")));
            return Err(cannot(&problem));
        }
        let mut value =
            (self.call_as(self.is_rehearsed, slot.function, slot.args, slot.kwargs))?.value;
        if let Some(path) = slot.path {
            value = value.traverse(path, ".").unwrap_or_default();
        }
        match (value.as_str(), slot.suffix) {
            (Some(start), Some(suffix)) => value = format!("{start}{suffix}").into(),
            (None, Some(_)) => return Err(cannot("it gave no string to append to")),
            (_, None) => {}
        }
        Ok(Some(value))
    }
}

struct Slot<'a> {
    function: &'a str,
    args: Vec<Value>,
    kwargs: Dict,
    /// Keys into the return value, between dots.
    path: Option<&'a str>,
    suffix: Option<&'a str>,
}

impl<'a> Slot<'a> {
    /// Every argument is a string. Blanks count only between quotes.
    fn parse(text: &'a str) -> Option<Self> {
        let (function, rest) = text.split_once('(')?;
        let (mut args, kwargs) = (Vec::new(), Dict::new());
        let (mut key, mut word, mut quote, mut brackets) = (None, None::<String>, None, 0_usize);
        let mut chars = rest.chars();
        loop {
            let literal = match (chars.next()?, quote) {
                ('\\', None) => chars.next(),
                ('\\', Some(open)) if chars.as_str().starts_with([open, '\\']) => chars.next(),
                (close, Some(open)) if close == open => quote.take().and(None),
                (other, Some(_)) => Some(other),
                (open @ ('"' | '\''), None) => quote.replace(open),
                (end @ (',' | ')'), None) if brackets == 0 => {
                    match key.take() {
                        Some(key) => drop(kwargs.insert(key, word.take().unwrap_or_default())),
                        None => args.extend(word.take().map(Value::from)),
                    }
                    if end == ')' {
                        break;
                    }
                    continue;
                }
                ('=', None) if brackets == 0 && key.is_none() => {
                    key = word.take();
                    continue;
                }
                (blank, None) if blank.is_whitespace() => continue,
                (other, None) => {
                    brackets += usize::from("([{".contains(other));
                    brackets = brackets.checked_sub(usize::from(")]}".contains(other)))?;
                    Some(other)
                }
            };
            word.get_or_insert_default().extend(literal);
        }
        let rest = chars.as_str();
        let (path, suffix) = rest
            .split_once('~')
            .map_or((rest, None), |(path, suffix)| (path, Some(suffix)));
        let path = path.trim().strip_prefix('.');
        Some(Self {
            function: function.trim(),
            args,
            kwargs,
            path,
            suffix: suffix.map(unquote),
        })
    }
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
