//! Rewrites Python's syntax as `fancy-regex`'s.
//!
//! Nothing is passed through unread, so what is special only in the target (`[[:alpha:]]`, `&&`,
//! `\<`, `\h`) means what it means in Python. Group names are kept here, and left out of the result.

use crate::Flags;
use crate::escapes::{Cursor, control};

type Result<T> = std::result::Result<T, String>;

pub(crate) struct Translation {
    pub pattern: String,
    /// The name of each group, starting with the whole match.
    pub names: Vec<Option<String>>,
}

/// With `ascii_subject`, the result is right only for ASCII text, and compiles far faster.
pub(crate) fn translate(pattern: &str, flags: Flags, ascii_subject: bool) -> Result<Translation> {
    let mut translator = Translator {
        input: Cursor(pattern),
        out: String::new(),
        names: vec![None],
        flags,
        outer_flags: Vec::new(),
        ascii_subject,
    };
    translator.run().map_err(|problem| {
        let read = &pattern[..pattern.len() - translator.input.0.len()];
        format!("{problem} near character {}", read.chars().count())
    })?;
    let case = if translator.flags.ignore_case {
        "i"
    } else {
        "-i"
    };
    Ok(Translation {
        pattern: format!("(?{case}:{})", translator.out),
        names: translator.names,
    })
}

struct Translator<'a> {
    input: Cursor<'a>,
    out: String,
    names: Vec<Option<String>>,
    flags: Flags,
    /// The flags to go back to when each open group closes.
    outer_flags: Vec<Flags>,
    ascii_subject: bool,
}

/// What an escape, or a member of a set, stands for.
enum Item {
    Char(char),
    Class(String),
}

impl Item {
    fn text(self) -> String {
        match self {
            Self::Char(c) if c.is_ascii_alphanumeric() => c.into(),
            Self::Char(c) => format!("\\x{{{:x}}}", u32::from(c)),
            Self::Class(class) => class,
        }
    }
}

impl Translator<'_> {
    fn run(&mut self) -> Result<()> {
        let mut repeatable = false;
        while let Some(c) = self.input.next() {
            let (text, is_atom) = match c {
                ' ' | '\t'..='\r' if self.flags.verbose => continue,
                '#' if self.flags.verbose => {
                    self.input.0 = self.input.0.split_once('\n').map_or("", |(_, rest)| rest);
                    continue;
                }
                '(' if self.input.eat("?#") => {
                    self.input
                        .until(')')
                        .ok_or("missing ), unterminated comment")?;
                    continue;
                }
                _ if let Some(repeat) = self.repeat(c)? => (
                    repeatable.then_some(repeat).ok_or("nothing to repeat")?,
                    false,
                ),
                '(' if self.input.eat("?P=") => {
                    let group = self.group_up_to_paren()?;
                    (self.back_reference(group)?, true)
                }
                '(' => (self.open_group()?, false),
                ')' => {
                    self.flags = self.outer_flags.pop().ok_or("unbalanced parenthesis")?;
                    (")".into(), true)
                }
                '|' => ("|".into(), false),
                '^' => (
                    if self.flags.multiline {
                        "(?m:^)"
                    } else {
                        r"\A"
                    }
                    .into(),
                    false,
                ),
                '$' => (
                    if self.flags.multiline {
                        "(?m:$)"
                    } else {
                        r"(?=\n?\z)"
                    }
                    .into(),
                    false,
                ),
                '.' => (if self.flags.dot_all { "(?s:.)" } else { "." }.into(), true),
                '[' => (self.set()?, true),
                '\\' if let Some(assertion) = self.assertion() => (assertion, false),
                '\\' if let Some(group) = self.input.group_number() => {
                    (self.back_reference(group)?, true)
                }
                '\\' => (self.escape()?.text(), true),
                _ => (Item::Char(c).text(), true),
            };
            self.out += &text;
            repeatable = is_atom;
        }
        if self.outer_flags.is_empty() {
            Ok(())
        } else {
            Err("missing ), unterminated subpattern".into())
        }
    }

    /// The repeat that starts with `c`, if one does. A brace that starts none is a plain brace.
    fn repeat(&mut self, c: char) -> Result<Option<String>> {
        let mut repeat = match c {
            '*' | '+' | '?' => c.to_string(),
            '{' => {
                let mut ahead = Cursor(self.input.0);
                let least = ahead.digits(10, usize::MAX);
                let has_comma = ahead.eat(",");
                let most = if has_comma {
                    ahead.digits(10, usize::MAX)
                } else {
                    least
                };
                if !ahead.eat("}") || (least.is_empty() && !has_comma) {
                    return Ok(None);
                }
                self.input = ahead;
                if let (Ok(least), Ok(most)) = (least.parse::<u64>(), most.parse())
                    && least > most
                {
                    return Err("min repeat greater than max repeat".into());
                }
                format!("{{{least:0>1},{most}}}")
            }
            _ => return Ok(None),
        };
        repeat.extend(["?", "+"].into_iter().find(|suffix| self.input.eat(suffix)));
        Ok(Some(repeat))
    }

    fn open_group(&mut self) -> Result<String> {
        let outer = self.flags;
        let opening = if !self.input.eat("?") {
            self.names.push(None);
            "(".into()
        } else if self.input.eat("P<") {
            let name = self
                .input
                .until('>')
                .ok_or("missing >, unterminated name")?;
            let is_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
            if !is_word
                || !name.starts_with(|c: char| !c.is_numeric())
                || self.group_named(name).is_some()
            {
                return Err(format!("bad or repeated group name {name:?}"));
            }
            self.names.push(Some(name.into()));
            "(".into()
        } else if self.input.eat("(") {
            format!("(?({})", self.group_up_to_paren()?)
        } else if let Some(kind) = [":", "=", "!", "<=", "<!", ">"]
            .iter()
            .find(|kind| self.input.eat(kind))
        {
            format!("(?{kind}")
        } else if self.read_flags()? == ':' {
            if self.flags.ignore_case {
                "(?i:"
            } else {
                "(?-i:"
            }
            .into()
        } else if self.out.is_empty() {
            return Ok(String::new());
        } else {
            return Err("global flags not at the start of the expression".into());
        };
        self.outer_flags.push(outer);
        Ok(opening)
    }

    /// Applies inline flags, and returns the `:` or `)` that ends them.
    fn read_flags(&mut self) -> Result<char> {
        let mut on = true;
        loop {
            match self.input.next().ok_or("missing ), unterminated flags")? {
                'i' => self.flags.ignore_case = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                'x' => self.flags.verbose = on,
                letter @ ('a' | 'u') if on => self.flags.ascii = letter == 'a',
                '-' if on => on = false,
                ':' => return Ok(':'),
                ')' if on => return Ok(')'),
                other => return Err(format!("unknown extension or flag {other:?}")),
            }
        }
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        self.names
            .iter()
            .position(|known| known.as_deref() == Some(name))
    }

    fn group_up_to_paren(&mut self) -> Result<usize> {
        let name = self
            .input
            .until(')')
            .ok_or("missing ), unterminated name")?;
        self.group_named(name)
            .or(name.parse().ok())
            .ok_or_else(|| format!("unknown group name {name:?}"))
    }

    fn back_reference(&self, group: usize) -> Result<String> {
        let exists = (1..self.names.len()).contains(&group);
        exists
            .then(|| format!(r"(?:\{group})"))
            .ok_or_else(|| format!("invalid group reference {group}"))
    }

    fn assertion(&mut self) -> Option<String> {
        let escape = ["A", "Z", "b", "B"]
            .into_iter()
            .find(|letter| self.input.eat(letter))?;
        let spelt_out = self.flags.ascii && !self.ascii_subject;
        let assertion = match escape {
            "A" => r"\A",
            "Z" => r"\z",
            "b" if spelt_out => "(?:(?<=W)(?!W)|(?<!W)(?=W))",
            "B" if spelt_out => "(?:(?<=W)(?=W)|(?<!W)(?!W))",
            "b" => r"\b",
            _ => r"\B",
        };
        Some(assertion.replace('W', "[0-9A-Za-z_]"))
    }

    /// Reads on from a backslash.
    fn escape(&mut self) -> Result<Item> {
        if self.input.0.starts_with(|c: char| c.is_digit(8)) {
            return self.input.octal().map(Item::Char);
        }
        let letter = self.input.next().ok_or("bad escape (end of pattern)")?;
        let mut hex = |count| {
            let digits =
                Some(self.input.digits(16, count)).filter(|digits| digits.len() == count)?;
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        };
        let c = match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(self.class(letter)),
            'N' => {
                return Err(r"\N{...} is not supported; write the character or its \u code".into());
            }
            'x' => hex(2),
            'u' => hex(4),
            'U' => hex(8),
            _ if letter.is_ascii_alphanumeric() => control(letter),
            _ => Some(letter),
        };
        c.map(Item::Char)
            .ok_or_else(|| format!("bad escape \\{letter}"))
    }

    fn class(&self, letter: char) -> Item {
        let narrow = self.flags.ascii || self.ascii_subject;
        let members = match letter.to_ascii_lowercase() {
            'd' if narrow => "0-9",
            'd' => r"\p{Nd}",
            'w' if narrow => "0-9A-Za-z_",
            'w' => r"\p{L}\p{N}_",
            _ if self.flags.ascii => r"\t-\r\x20",
            _ => r"\s\x1c-\x1f",
        };
        let not = if letter.is_ascii_uppercase() { "^" } else { "" };
        Item::Class(format!("[{not}{members}]"))
    }

    /// Reads on from a `[`.
    fn set(&mut self) -> Result<String> {
        let mut set = String::from(if self.input.eat("^") { "[^" } else { "[" });
        loop {
            let first = self.set_item()?;
            if !self.input.0.starts_with("-]") && self.input.eat("-") {
                match (first, self.set_item()?) {
                    (Item::Char(low), Item::Char(high)) if low <= high => {
                        set.extend([Item::Char(low).text(), "-".into(), Item::Char(high).text()]);
                    }
                    _ => return Err("bad character range".into()),
                }
            } else {
                set += &first.text();
            }
            if self.input.eat("]") {
                return Ok(set + "]");
            }
        }
    }

    fn set_item(&mut self) -> Result<Item> {
        match self.input.next().ok_or("unterminated character set")? {
            '\\' => self.escape(),
            c => Ok(Item::Char(c)),
        }
    }
}
