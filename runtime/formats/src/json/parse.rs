//! Reads JSON.

use std::borrow::Cow;

use saltern_value::{MAX_DEPTH, Map, Value};

use crate::{Error, Position, Result, spelling, values_within};

/// The most values in a document. A short one takes far more memory than text.
const MAX_VALUES: usize = 4_000_000;

/// Reads one JSON value. Of a repeated key, the last value counts.
pub fn parse(text: &str) -> Result<Value> {
    parse_within(text, u64::MAX)
}

/// The same, if the values [fit](values_within) in a call's `memory`.
pub fn parse_within(text: &str, memory: u64) -> Result<Value> {
    parse_with(text, memory, |map| Some(Value::Dict(map.into())))
}

/// The same, with [the spellings](crate::spelling) of its numbers.
pub fn parse_spelt(text: &str, memory: u64) -> Result<Value> {
    read(text, memory, |map| Some(Value::Dict(map.into())), true)
}

/// As [`parse_within`], but `object` makes the value of each object, or refuses it.
pub(crate) fn parse_with(
    text: &str,
    memory: u64,
    object: fn(Map) -> Option<Value>,
) -> Result<Value> {
    read(text, memory, object, false)
}

fn read(
    text: &str,
    memory: u64,
    object: fn(Map) -> Option<Value>,
    spellings: bool,
) -> Result<Value> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader {
        text,
        rest: text,
        object,
        spellings,
        values: 0,
        max_values: values_within(memory).min(MAX_VALUES),
    };
    let value = reader.value(MAX_DEPTH)?;
    reader.skip_blanks();
    if reader.rest.is_empty() {
        Ok(value)
    } else {
        Err(reader.error("more text follows the JSON value"))
    }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    object: fn(Map) -> Option<Value>,
    spellings: bool,
    values: usize,
    max_values: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, message: impl Into<String>) -> Error {
        Error::at(
            Position::after(&self.text[..self.text.len() - self.rest.len()]),
            message,
        )
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\n', '\r', '\t']);
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn eat_token(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.eat(token)
    }

    fn value(&mut self, depth_left: usize) -> Result<Value> {
        self.skip_blanks();
        let Some(depth_left) = depth_left.checked_sub(1) else {
            return Err(self.error(Error::too_deep().message));
        };
        self.values += 1;
        if self.values > self.max_values {
            let message = match self.max_values {
                MAX_VALUES => format!("the JSON holds more than the limit of {MAX_VALUES} values"),
                most => format!(
                    "the JSON holds more than the {most} values that fit the call's memory limit"
                ),
            };
            return Err(self.error(message));
        }
        if self.eat("\"") {
            Ok(Value::Str(self.string()?.into()))
        } else if self.eat("[") {
            let mut items = Vec::new();
            self.members("]", |reader| {
                reader.value(depth_left).map(|item| items.push(item))
            })?;
            Ok(Value::List(items.into()))
        } else if self.eat("{") {
            let mut map = Map::default();
            self.members("}", |reader| {
                map.insert(reader.key()?, reader.value(depth_left)?);
                Ok(())
            })?;
            (self.object)(map).ok_or_else(|| self.error("this tagged value is malformed"))
        } else {
            let words = [
                ("null", Value::None),
                ("true", true.into()),
                ("false", false.into()),
                ("NaN", f64::NAN.into()),
                ("Infinity", f64::INFINITY.into()),
                ("-Infinity", f64::NEG_INFINITY.into()),
            ];
            let word = words.into_iter().find(|(word, _)| self.eat(word));
            word.map_or_else(|| self.number(), |(_, value)| Ok(value))
        }
    }

    fn members(
        &mut self,
        end: &str,
        mut member: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.eat_token(end) {
            return Ok(());
        }
        loop {
            member(self)?;
            if self.eat_token(end) {
                return Ok(());
            } else if !self.eat(",") {
                return Err(self.error(format!("expected ',' or '{end}'")));
            }
        }
    }

    fn key(&mut self) -> Result<Value> {
        if !self.eat_token("\"") {
            return Err(self.error("expected a key in double quotes"));
        }
        let key = Value::Str(self.string()?.into());
        if self.eat_token(":") {
            Ok(key)
        } else {
            Err(self.error("expected ':' after the key"))
        }
    }

    fn digits(&mut self) -> Result<()> {
        let count = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        self.rest = &self.rest[count..];
        if count > 0 {
            Ok(())
        } else {
            Err(self.error("expected a JSON value"))
        }
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.rest;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        let whole = self.rest.len();
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _signed = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let text = &start[..start.len() - self.rest.len()];
        let number = if whole == self.rest.len() {
            text.parse().ok().map(Value::Int)
        } else {
            text.parse().ok().map(Value::Float)
        };
        if self.spellings && !matches!(number, Some(Value::Int(_))) {
            return Ok(spelling::spelt(
                text,
                false,
                number.unwrap_or_else(|| text.into()),
            ));
        }
        number.ok_or_else(|| self.error("this integer has over 128 bits; put it in quotes"))
    }

    /// Reads on from after an opening quote.
    fn string(&mut self) -> Result<Cow<'a, str>> {
        let mut text = Cow::from("");
        loop {
            let is_plain = |byte: &u8| !matches!(byte, b'"' | b'\\' | ..b' ');
            let (plain, rest) = self
                .rest
                .split_at(self.rest.bytes().take_while(is_plain).count());
            text += plain;
            self.rest = rest;
            if self.eat("\"") {
                return Ok(text);
            } else if !self.eat("\\") {
                return Err(
                    self.error("the string is not closed, or holds a raw control character")
                );
            }
            let escaped = self
                .escape()
                .ok_or_else(|| self.error("this escape is not valid"))?;
            text.to_mut().push(escaped);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        match letter {
            "\"" | "\\" | "/" => letter.chars().next(),
            "b" => Some('\x08'),
            "f" => Some('\x0c'),
            "n" => Some('\n'),
            "r" => Some('\r'),
            "t" => Some('\t'),
            "u" => {
                let first = self.code_unit()?;
                char::from_u32(first.into()).or_else(|| {
                    let second = self.eat("\\u").then(|| self.code_unit())??;
                    char::decode_utf16([first, second]).next()?.ok()
                })
            }
            _ => None,
        }
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| !digits.starts_with('+'))
    }
}
