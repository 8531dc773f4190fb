//! The `nested` outputter: any data, as an indented tree with sorted keys.

use std::cmp::Ordering;
use std::fmt::Display;

use saltern_formats::text::lines;
use saltern_value::{Dict, MAX_DEPTH, Value};

use super::paint::{Color, Painter};

/// The tree for `value`, starting at the column `indent`. That of a `failed` call is red.
pub fn render(value: &Value, indent: usize, failed: bool, painter: Painter) -> String {
    let mut tree = Tree {
        lines: Vec::new(),
        failed,
        painter,
    };
    tree.value(value, indent, "", 0);
    tree.lines.join("\n")
}

/// The entries by key, unless their order is their author's. Mixed keys go by their text.
pub fn sorted(dict: &Dict) -> Vec<(Value, Value)> {
    let mut entries: Vec<_> = dict.iter().collect();
    if dict.is_ordered() {
        return entries;
    }
    let numbers = entries
        .iter()
        .all(|(key, _)| key.as_float().is_some_and(|n| !n.is_nan()));
    if numbers {
        entries.sort_by(|(a, _), (b, _)| a.compare(b).unwrap_or(Ordering::Equal));
    } else {
        entries.sort_by_cached_key(|(key, _)| key.to_str());
    }
    entries
}

struct Tree {
    lines: Vec<String>,
    failed: bool,
    painter: Painter,
}

impl Tree {
    fn line(&mut self, indent: usize, color: Color, text: impl Display, after: &str) {
        let text = self.painter.paint(color, text);
        self.lines.push(format!("{:indent$}{text}{after}", ""));
    }

    /// The colour of keys and marks.
    fn frame(&self, color: Color) -> Color {
        if self.failed { Color::Red } else { color }
    }

    /// `bullet` goes before a scalar that is an item of a list.
    fn value(&mut self, value: &Value, indent: usize, bullet: &str, depth: usize) {
        match value {
            _ if depth > MAX_DEPTH => self.text("...", indent, bullet),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                self.line(indent, Color::LightYellow, format!("{bullet}{value}"), "");
            }
            Value::Bytes(bytes) => {
                self.text(&Value::text_or_bytes(bytes).to_str(), indent, bullet);
            }
            Value::Str(_) | Value::Object(_) => self.text(&value.to_str(), indent, bullet),
            Value::List(_) | Value::Tuple(_) => {
                for item in value.items().unwrap_or_default() {
                    if matches!(item, Value::List(_) | Value::Tuple(_) | Value::Dict(_)) {
                        self.line(indent, self.frame(Color::Green), "|_", "");
                        self.value(&item, indent + 2, "", depth + 1);
                    } else {
                        self.value(&item, indent, "- ", depth + 1);
                    }
                }
            }
            Value::Dict(dict) => {
                let color = self.frame(Color::Cyan);
                if indent > 0 {
                    self.line(indent, color, "----------", "");
                }
                for (key, value) in sorted(dict) {
                    self.line(indent, color, key, ":");
                    self.value(&value, indent + 4, "", depth + 1);
                }
            }
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        let width = bullet.len();
        for (number, line) in lines(text, false).enumerate() {
            let bullet = if number == 0 { bullet } else { "" };
            self.line(indent, Color::Green, format!("{bullet:width$}{line}"), "");
        }
    }
}
