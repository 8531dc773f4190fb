//! Colour for the outputters that people read.

use std::fmt::Display;

use crate::terminal::ESCAPE;

/// The colours of Salt's output.
#[derive(Clone, Copy, PartialEq)]
pub enum Color {
    Red,
    Green,
    Magenta,
    Cyan,
    LightRed,
    LightYellow,
    LightMagenta,
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy)]
pub struct Painter {
    /// Whether to write colours.
    pub color: bool,
    /// Whether an escape in the text is shown as `?`: the option `strip_colors`.
    pub strip: bool,
}

impl Painter {
    /// The sequence that switches to `color`.
    pub fn start(self, color: Color) -> &'static str {
        match color {
            _ if !self.color => "",
            Color::Red => "\x1b[0;31m",
            Color::Green => "\x1b[0;32m",
            Color::Magenta => "\x1b[0;35m",
            Color::Cyan => "\x1b[0;36m",
            Color::LightRed => "\x1b[0;1;31m",
            Color::LightYellow => "\x1b[0;1;33m",
            Color::LightMagenta => "\x1b[0;1;35m",
        }
    }

    /// The sequence that switches back.
    pub fn end(self) -> &'static str {
        if self.color { "\x1b[0;0m" } else { "" }
    }

    /// `text` in `color`.
    pub fn paint(self, color: Color, text: impl Display) -> String {
        let mut text = text.to_string();
        if self.strip && text.contains(ESCAPE) {
            text = text.replace(ESCAPE, "?");
        }
        [self.start(color), &text, self.end()].concat()
    }
}
