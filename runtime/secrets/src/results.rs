//! Hiding secrets in a result: in its texts, its numbers and the keys of its maps.

use std::borrow::Cow;
use std::collections::HashMap;

use saltern_value::{Dict, MAX_DEPTH, Value};

use crate::assignments::{credentials_in_line, is_credential};
use crate::keys::Format;
use crate::mask::replaced;
use crate::{MASK, Secrets, keys};

/// The keys under which `changes` show a value that has gone, and the one that took its place.
const REPLACEMENTS: [(&str, &str); 2] = [("old", "new"), ("before", "after")];

/// What to do with a private key that is not among the job's secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrivateKeys {
    /// Hide it.
    Masked,
    /// Leave it: a function that makes or reads a key was called to give it.
    Shown,
}

impl Secrets {
    /// `value` without its secrets. The parts that hold none are shared with it, and it is not changed.
    pub fn mask_value(&self, value: &Value, private_keys: PrivateKeys) -> Value {
        let mut masking = Masking {
            secrets: self,
            private_keys,
            in_changes: false,
            done: HashMap::new(),
        };
        (masking.value(value, &"".into(), 0)).unwrap_or_else(|| value.clone())
    }

    /// The `value` of a job's argument `name`, as text for its record. What is named like a credential is
    /// masked, whether or not the job knows it.
    pub fn mask_argument(&self, name: &str, value: &Value) -> String {
        let mut masking = Masking {
            secrets: self,
            private_keys: PrivateKeys::Masked,
            in_changes: true,
            done: HashMap::new(),
        };
        let masked = masking.value(value, &name.into(), 0);
        let text = self.mask_record(&masked.as_ref().unwrap_or(value).to_str());
        replaced(&text, credentials_in_line(text.as_bytes()).collect(), MASK).into_owned()
    }

    /// `key` masked, and so that `map` does not have it yet.
    pub fn mask_key(&self, key: &str, map: &Dict) -> String {
        match self.mask(key) {
            Cow::Owned(masked) => unused_key(map, &masked),
            Cow::Borrowed(key) => key.to_owned(),
        }
    }
}

/// One pass over a value. Its methods give `None` for what needs no change.
struct Masking<'a> {
    secrets: &'a Secrets,
    private_keys: PrivateKeys,
    /// Whether it is within a state's `changes`, which may show a credential that the pillar no longer has.
    in_changes: bool,
    /// What became of each list and map, since one may stand in many places. Each is held, so that no
    /// other can come to have its identity.
    done: HashMap<Option<usize>, (Value, Option<Value>)>,
}

impl Masking<'_> {
    /// `name` is the key that it is under.
    fn value(&mut self, value: &Value, name: &Value, depth: usize) -> Option<Value> {
        match value {
            Value::None | Value::Bool(_) | Value::Float(_) => None,
            Value::Str(text) if name.as_str() == Some("diff") => self.diff(text),
            Value::Str(_) | Value::Int(_) => self.scalar(&value.to_str(), name),
            Value::Object(object) => match object.as_data() {
                Some(data) if depth < MAX_DEPTH => self.value(&data, name, depth + 1),
                _ => self.scalar(&value.to_str(), name),
            },
            Value::Bytes(bytes) => self.holds_secret(bytes).then(|| MASK.into()),
            // No output goes deeper than this.
            _ if depth > MAX_DEPTH => None,
            Value::Tuple(items) => Some(Value::Tuple(self.items(items, name, depth)?.into())),
            Value::List(list) => self.once(value, |it| {
                Some(it.items(&list.snapshot(), name, depth)?.into())
            }),
            Value::Dict(map) => self.once(value, |it| it.map(map, name, depth)),
        }
    }

    fn once(
        &mut self,
        value: &Value,
        mask: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        if let Some((_, done)) = self.done.get(&value.id()) {
            return done.clone();
        }
        // This is what one that holds itself finds there. The original would lead back to its secrets.
        self.done
            .insert(value.id(), (value.clone(), Some("...".into())));
        let masked = mask(self);
        self.done
            .insert(value.id(), (value.clone(), masked.clone()));
        masked
    }

    fn scalar(&self, text: &str, name: &Value) -> Option<Value> {
        let known = self.secrets.0.read();
        let name = name.to_str();
        let is_former = self.in_changes && is_credential(&name, text) && !text.contains("REDACTED");
        if is_former || known.contains(text.trim().as_bytes()) && known.names_credential(&name) {
            return Some(MASK.into());
        }
        drop(known);
        self.text(text).map(Value::from)
    }

    fn text(&self, text: &str) -> Option<String> {
        let spans = self.secrets.to_hide(text.as_bytes(), self.private_keys);
        Some(replaced(text, spans, MASK))
            .filter(|it| it != text)
            .map(Cow::into_owned)
    }

    fn holds_secret(&self, bytes: &[u8]) -> bool {
        let is_key = || match Format::of(bytes, bytes.len() as u64) {
            Format::Key => true,
            Format::Store => keys::has_key_entry(bytes),
            Format::Program | Format::Other => false,
        };
        !self.secrets.to_hide(bytes, self.private_keys).is_empty()
            || (self.private_keys == PrivateKeys::Masked && is_key())
    }

    /// For a diff that a module wrote itself. What a secret replaces is likely the secret before it,
    /// which the job does not know.
    fn diff(&self, text: &str) -> Option<Value> {
        let masked = self.text(text)?;
        let mut lines: Vec<Cow<'_, str>> = masked.split('\n').map(Cow::from).collect();
        for at in 1..lines.len() {
            let is_secret = |line: &str| line.contains(MASK);
            let (removed, added) = (&lines[at - 1], &lines[at]);
            if removed.starts_with("- ")
                && !is_secret(removed)
                && added.starts_with("+ ")
                && is_secret(added)
            {
                lines[at - 1] = format!("- {MASK}").into();
            }
        }
        Some(lines.join("\n").into())
    }

    fn items(&mut self, items: &[Value], name: &Value, depth: usize) -> Option<Vec<Value>> {
        let mut masked: Option<Vec<Value>> = None;
        for (at, item) in items.iter().enumerate() {
            if let Some(item) = self.value(item, name, depth + 1) {
                masked.get_or_insert_with(|| items.to_vec())[at] = item;
            }
        }
        masked
    }

    fn map(&mut self, map: &Dict, name: &Value, depth: usize) -> Option<Value> {
        let mut changes = HashMap::new();
        for (at, (key, item)) in map.iter().enumerate() {
            // In `password: {old: a, new: b}`, both are passwords.
            let is_side = REPLACEMENTS
                .iter()
                .any(|(old, new)| key == *old || key == *new);
            let was_in_changes = self.in_changes;
            self.in_changes |= key == "changes" && map.contains("result");
            let item = self.value(&item, if is_side { name } else { &key }, depth + 1);
            self.in_changes = was_in_changes;
            let key = self.text(&key.to_str());
            if key.is_some() || item.is_some() {
                changes.insert(at, (key, item));
            }
        }
        if changes.is_empty() {
            return None;
        }
        let masked = Dict::new().with_ordered(map.is_ordered());
        for (at, (key, item)) in map.iter().enumerate() {
            let (new_key, new_item) = changes.remove(&at).unwrap_or_default();
            let key = new_key.map_or(key, |key| unused_key(&masked, &key).into());
            masked.insert(key, new_item.unwrap_or(item));
        }
        for (old, new) in REPLACEMENTS {
            if let (Some(gone), Some(shown), Some(real)) =
                (masked.get(old), masked.get(new), map.get(new))
            {
                masked.insert(old, replaced_by(&gone, &shown, &real));
            }
        }
        Some(masked.into())
    }
}

/// What to show of the value `gone`, whose place `real` took. It is masked wherever that is.
fn replaced_by(gone: &Value, shown: &Value, real: &Value) -> Value {
    match (gone, shown, real) {
        (Value::Dict(gone), Value::Dict(shown), Value::Dict(real)) if shown.id() != real.id() => {
            let masked = gone.copy();
            for (key, item) in gone.iter() {
                if let (Some(shown), Some(real)) = (shown.get(&key), real.get(&key)) {
                    masked.insert(key, replaced_by(&item, &shown, &real));
                }
            }
            masked.into()
        }
        (Value::Str(_) | Value::Int(_), Value::Str(_), _) if shown != real && gone.is_true() => {
            match gone.as_str().is_some_and(|text| text.contains(MASK)) {
                true => gone.clone(),
                false => MASK.into(),
            }
        }
        _ => gone.clone(),
    }
}

/// Two keys that differ only in their secrets must stay two: the later one says `<secret 2>`.
fn unused_key(map: &Dict, key: &str) -> String {
    let numbered = (2_usize..).map(|number| key.replacen(MASK, &format!("<secret {number}>"), 1));
    std::iter::once(key.to_owned())
        .chain(numbered)
        .find(|key| !map.contains(key.as_str()))
        .expect("a masked key has a mask to number, and a map does not hold every number")
}
