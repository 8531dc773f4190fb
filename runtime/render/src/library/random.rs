//! Filters that draw at random.

use base64::prelude::{BASE64_STANDARD, Engine};
use saltern_value::Value;

use super::Entries;
use crate::error::{Error, Result, bail};
use crate::eval::Eval;
use crate::python::{self, Arg, Args, iterate};

pub(super) const FILTERS: Entries = &[
    ("random", |eval, value, args| {
        let items = iterate(value)?;
        args.none(super::sequences::or_no_item(
            eval,
            items.get(Dice::System.below(items.len().max(1))?),
        ))
    }),
    ("random_sample", |_, value, args| {
        let [size, seed] = args.bind(["size", "seed"])?;
        sample(iterate(value)?, size.size()?, &seed)
    }),
    ("random_shuffle", |_, value, args| {
        sample(
            iterate(value)?,
            python::length(value)?,
            &args.bind(["seed"])?[0],
        )
    }),
    ("random_str", |_, size, args| {
        let size = Args::of([size.clone()]).bind(["size"])?[0].size()?;
        args.none(&BASE64_STANDARD.encode(bytes(size)?)[..size])
    }),
    ("random_hash", random_hash),
    ("rand_str", random_hash),
    ("gen_mac", |_, prefix, args| {
        let octets: Vec<String> = bytes(3)?
            .iter()
            .map(|octet| format!("{octet:02X}"))
            .collect();
        args.none(format!("{}:{}", python::text(prefix)?, octets.join(":")))
    }),
];

fn bytes(count: usize) -> Result<Vec<u8>> {
    python::reserve(count, 1)?;
    let mut bytes = vec![0; count];
    openssl::rand::rand_bytes(&mut bytes).map_err(Error::evaluation)?;
    Ok(bytes)
}

enum Dice {
    System,
    /// Each throw hashes the state, so a seed gives the same throws on every run.
    Seeded(Vec<u8>),
}

impl Dice {
    fn below(&mut self, bound: usize) -> Result<usize> {
        let bytes = match self {
            Self::System => bytes(16)?,
            Self::Seeded(state) => {
                *state = openssl::sha::sha256(state).into();
                state.clone()
            }
        };
        let number = bytes
            .iter()
            .take(16)
            .fold(0, |number, &byte| number << 8 | u128::from(byte));
        Ok((number % bound as u128) as usize)
    }
}

fn sample(mut items: Vec<Value>, size: usize, seed: &Arg) -> Result<Value> {
    if size > items.len() {
        bail!("the sample is larger than the list");
    }
    let mut dice = seed
        .given()
        .map_or(Dice::System, |seed| Dice::Seeded(seed.to_string().into()));
    (0..size)
        .map(|_| Ok(items.swap_remove(dice.below(items.len())?)))
        .collect()
}

fn random_hash(_: &mut Eval, highest: &Value, args: Args) -> Result<Value> {
    let [algorithm] = args.bind(["hash_type"])?;
    let number = Dice::System.below(
        Args::of([highest.clone()]).bind(["size"])?[0]
            .size()?
            .saturating_add(1),
    )?;
    super::digests::hex_digest(algorithm.str_or("md5")?, number.to_string().as_bytes())
        .map(Value::from)
}

pub(super) fn lipsum(eval: &mut Eval, args: Args) -> Result<Value> {
    const WORDS: [&str; 8] = [
        "lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor",
    ];
    let [count, html, least, most] = args.bind(["n", "html", "min", "max"])?;
    let (html, least, mut paragraphs) = (html.flag_or(true)?, least.size_or(20)?, Vec::new());
    for _ in 0..count.size_or(5)? {
        let length = least + Dice::System.below(most.size_or(100)?.saturating_sub(least).max(1))?;
        eval.spend(length.saturating_add(1))?;
        let words: Vec<&str> = bytes(length)?
            .iter()
            .map(|&byte| WORDS[usize::from(byte) % WORDS.len()])
            .collect();
        let text = python::capitalize(&words.join(" "));
        paragraphs.push(if html {
            format!("<p>{text}.</p>")
        } else {
            text + "."
        });
    }
    Ok(if html {
        eval.markup(&paragraphs.join("\n"))
    } else {
        paragraphs.join("\n\n").into()
    })
}
