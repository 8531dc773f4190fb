//! Salt's `random`.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_sdk::content::Algorithm;
use saltern_sdk::{Arg, Args, Bytes, Content, Result, Value, ValueExt};
use saltern_sdk::{bail, choice, context, function, json, modules, random};

use crate::twister::Twister;

enum Dice {
    System,
    Seeded(Box<Twister>),
}

impl Dice {
    fn new(seed: &Value) -> Result<Self> {
        let twister = match (seed, seed.as_u64().or(seed.as_i64().map(i64::unsigned_abs))) {
            (Value::Null, _) => return Ok(Self::System),
            (_, Some(number)) => Twister::from_number(number),
            (Value::String(text), _) => Twister::from_text(text.as_bytes()),
            _ => bail!(
                "A seed must be a text or a whole number, not {}",
                seed.repr()
            ),
        };
        Ok(Self::Seeded(twister.into()))
    }

    fn below(&mut self, bound: u64) -> u64 {
        match self {
            Self::System => random::below(bound),
            Self::Seeded(twister) => twister.below(bound),
        }
    }

    fn place(&mut self, count: usize) -> usize {
        self.below(count as u64) as usize
    }

    /// Draws as Python does, which has one way for a short list and another for a long one.
    fn sample(&mut self, mut items: Vec<Value>, size: usize) -> Vec<Value> {
        let mut powers = (0..).map(|power| 4_usize.saturating_pow(power));
        let table = powers
            .find(|&it| it >= size.saturating_mul(3))
            .filter(|_| size > 5);
        let is_short = items.len() <= 21 + table.unwrap_or(0);
        let (mut drawn, mut places) = (Vec::new(), BTreeSet::new());
        while drawn.len() < size {
            let at = self.place(items.len());
            if is_short {
                drawn.push(items.swap_remove(at));
            } else if places.insert(at) {
                drawn.push(items[at].take());
            }
        }
        drawn
    }
}

/// A text's digest in hex.
#[function(name = "random.hash", pure)]
fn hash(
    /// The text.
    value: Bytes,
    /// The hash function.
    #[arg(default = "sha512")]
    algorithm: Algorithm,
) -> Result<String> {
    Content::from_bytes(&value.0)?.hash(algorithm)
}

choice! {
    enum Encoder { Base64 = "base64" }
}

/// A text in base64.
#[function(name = "random.str_encode", pure)]
fn str_encode(
    /// The text.
    value: Bytes,
    /// The encoding.
    #[arg(name = "encoder")]
    _encoder: Option<Encoder>,
) -> String {
    BASE64_STANDARD.encode(value.0)
}

#[derive(Args)]
struct Recipe {
    /// How many characters.
    #[arg(default = 20)]
    length: u16,
    /// The characters to choose from, in place of the kinds below.
    chars: Option<String>,
    /// Use small letters.
    #[arg(default = true)]
    lowercase: bool,
    /// Use capitals.
    #[arg(default = true)]
    uppercase: bool,
    /// Use digits.
    #[arg(default = true)]
    digits: bool,
    /// Use punctuation.
    #[arg(default = true)]
    punctuation: bool,
    /// Use blanks and line ends.
    whitespace: bool,
    /// Use all of those kinds, whatever else is given.
    printable: bool,
}

impl Recipe {
    fn allows(&self, character: char) -> bool {
        let is_wanted = match character {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '!'..='~' => self.punctuation,
            ' ' | '\t'..='\r' => self.whitespace,
            _ => return false,
        };
        is_wanted || self.printable
    }
}

/// A random text, fit for a password.
#[function(name = "random.get_str", pure)]
fn get_str(args: Recipe) -> Result<String> {
    let alphabet: BTreeSet<_> = match args.chars.as_deref() {
        Some(given) if !given.is_empty() && !args.printable => given.chars().collect(),
        _ => ('\0'..='~').filter(|&it| args.allows(it)).collect(),
    };
    let alphabet = Vec::from_iter(alphabet);
    if alphabet.is_empty() {
        bail!("There is no character to choose from: allow a kind, or give chars");
    }
    let draw = |_| alphabet[Dice::System.place(alphabet.len())];
    Ok((0..args.length).map(draw).collect())
}

/// A password's hash, for `/etc/shadow`.
#[function(name = "random.shadow_hash", needs(call("shadow.gen_password")))]
fn shadow_hash(
    /// The salt. By default it is random.
    crypt_salt: Option<String>,
    /// The password. By default it is random, and so nobody knows it.
    password: Option<String>,
    /// `sha512` or `sha256`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<Value> {
    let password = password.unwrap_or_else(|| hex::encode(random::bytes(32)));
    let named = json!({"password": password, "crypt_salt": crypt_salt, "algorithm": algorithm});
    modules::call("shadow.gen_password", named)
}

/// A random whole number.
#[function(name = "random.rand_int", pure)]
fn rand_int(
    /// The least that it may be.
    #[arg(default = 1)]
    start: i64,
    /// The most.
    #[arg(default = 10)]
    end: i64,
    /// A text or a number that always gives the same result.
    seed: Value,
) -> Result<i64> {
    let Some(count) = end.abs_diff(start).checked_add(1).filter(|_| start <= end) else {
        bail!("Cannot choose a number from {start} to {end}");
    };
    Ok(start.wrapping_add_unsigned(Dice::new(&seed)?.below(count)))
}

/// A number below `range` that is always the same for this minion.
#[function(name = "random.seed", needs(grain("id")))]
fn seed(
    /// How many numbers there are to choose from.
    #[arg(default = 10)]
    range: u64,
    /// What decides, in place of the minion's ID.
    hash: Option<Value>,
) -> Result<u64> {
    if range == 0 {
        bail!("range must be at least 1");
    }
    let seed = hash.map_or_else(|| context::grain("id"), |given| Ok(Some(given)))?;
    Ok(Dice::new(&seed.unwrap_or_default())?.below(range))
}

/// A list, or the characters of a text.
struct Items(Vec<Value>);

impl Arg for Items {
    const TYPE: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Array(items) => Ok(Self(items)),
            Value::String(text) => Ok(Self(text.chars().map(|it| json!(it)).collect())),
            other => bail!("expected a list, not {}", other.repr()),
        }
    }
}

/// Some items of a list, in a random order.
#[function(name = "random.sample", pure)]
fn sample(
    /// The list.
    value: Items,
    /// How many.
    size: usize,
    /// A text that always gives the same result.
    seed: Option<Bytes>,
) -> Result<Vec<Value>> {
    if size > value.0.len() {
        bail!("Cannot take {size} items from a list of {}", value.0.len());
    }
    let seed = seed.map(|seed| hash(seed, Algorithm::Sha512)).transpose()?;
    Ok(Dice::new(&seed.into())?.sample(value.0, size))
}

/// A list in a random order.
#[function(name = "random.shuffle", pure)]
fn shuffle(
    /// The list.
    value: Items,
    /// A text that always gives the same result.
    seed: Option<Bytes>,
) -> Result<Vec<Value>> {
    let size = value.0.len();
    sample(value, size, seed)
}
