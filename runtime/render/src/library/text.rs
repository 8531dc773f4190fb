//! Filters on text.

use saltern_formats::text::lines;
use saltern_value::{Dict, Value};

use super::Entries;
use crate::error::{Result, bail};
use crate::eval::Eval;
use crate::python::{self, Align, Args, as_str, is_space, text};

pub(super) const FILTERS: Entries = &[
    ("string", |_, value, args| args.none(text(value)?)),
    ("lower", |eval, value, args| {
        method(eval, value, "lower", args)
    }),
    ("upper", |eval, value, args| {
        method(eval, value, "upper", args)
    }),
    ("capitalize", |eval, value, args| {
        method(eval, value, "capitalize", args)
    }),
    ("trim", |eval, value, args| {
        method(eval, value, "strip", args)
    }),
    ("title", |_, value, args| {
        let text = text(value)?;
        args.none(
            text.split_inclusive(|c| is_space(c) || "-({[<".contains(c))
                .map(|word| word.split_at(word.ceil_char_boundary(1)))
                .map(|(first, rest)| first.to_uppercase() + &rest.to_lowercase())
                .collect::<String>(),
        )
    }),
    ("center", |_, value, args| {
        Ok(python::pad(
            &text(value)?,
            args.bind(["width"])?[0].size_or(80)?,
            ' ',
            Align::Center,
        )?
        .into())
    }),
    ("replace", |_, value, args| {
        let [old, new, count] = args.bind(["old", "new", "count"])?;
        python::replace(
            &text(value)?,
            &text(old.value()?)?,
            &text(new.value()?)?,
            count.times()?,
        )
    }),
    (
        "format",
        |_,
         value,
         Args {
             positional,
             keywords,
         }| {
            let values = match (positional.is_empty(), keywords.is_empty()) {
                (_, true) => python::tuple(positional)?,
                (true, false) => Dict::from_iter(keywords).into(),
                (false, false) => bail!("format takes positional or keyword arguments, not both"),
            };
            Ok(python::percent(&text(value)?, &values)?.into())
        },
    ),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("wordcount", |_, value, args| {
        args.none(
            text(value)?
                .split(|c| !is_word(c))
                .filter(|word| !word.is_empty())
                .count(),
        )
    }),
    ("skip", |_, _, args| args.none("")),
    ("quote", |_, value, args| {
        let text = if python::truth(value)? {
            as_str(value)?
        } else {
            ""
        };
        let is_safe = !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        args.none(if is_safe {
            text.to_owned()
        } else {
            format!("'{}'", text.replace('\'', r#"'"'"'"#))
        })
    }),
    ("contains_whitespace", |_, value, args| {
        args.none(as_str(value)?.contains(is_space))
    }),
    ("to_bytes", |eval, value, args| match value {
        Value::Bytes(_) => Ok(value.clone()),
        _ => method(eval, &as_str(value)?.into(), "encode", args),
    }),
    ("to_snake_case", |_, value, args| {
        args.none(snake_case(as_str(value)?))
    }),
    ("to_camelcase", |_, value, args| {
        let upper = args.bind(["uppercamel"])?[0].flag()?;
        let word = |(index, word): (usize, &str)| {
            if upper || index > 0 {
                python::capitalize(word)
            } else {
                word.to_owned()
            }
        };
        Ok(as_str(value)?
            .split('_')
            .enumerate()
            .map(word)
            .collect::<String>()
            .into())
    }),
    ("path_join", |_, value, mut args| {
        args.take_keyword("use_posixpath");
        let parts = [vec![value.clone()], args.rest()?].concat();
        let parts = parts
            .iter()
            .map(|part| as_str(part).map(python::normalize_path))
            .collect::<Result<Vec<_>>>()?;
        Ok(python::normalize_path(&parts.join("/")).into())
    }),
];

fn method(eval: &mut Eval, value: &Value, name: &str, args: Args) -> Result<Value> {
    let method = eval.attribute(&text(value)?.into(), &name.into())?;
    let result = eval.call(&method, args)?;
    Ok(match &result {
        Value::Str(text) if eval.is_markup(value) => eval.markup(text),
        _ => result,
    })
}

fn is_word(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn indent(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let prefix = match width.str() {
        Ok(prefix) => prefix.to_owned(),
        Err(_) => python::pad("", width.size_or(4)?, ' ', Align::Left)?,
    };
    let (first, blank, mut indented) = (first.flag()?, blank.flag()?, String::new());
    for (index, line) in lines(&format!("{}\n", as_str(value)?), false).enumerate() {
        let wanted = if index == 0 {
            first
        } else {
            blank || !line.is_empty()
        };
        indented.extend([
            if index == 0 { "" } else { "\n" },
            if wanted { &prefix } else { "" },
            line,
        ]);
        python::reserve(indented.len(), 1)?;
    }
    Ok(if eval.is_markup(value) {
        eval.markup(&indented)
    } else {
        indented.into()
    })
}

fn truncate(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [length, killwords, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (text, length, end) = (as_str(value)?, length.size_or(255)?, end.str_or("...")?);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        bail!("truncate's length is less than that of its end");
    };
    if text.chars().count() <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(value.clone());
    }
    let start: String = text.chars().take(room).collect();
    let whole_words = start.rsplit_once(' ').map_or(&*start, |(words, _)| words);
    Ok([
        if killwords.flag()? {
            &start
        } else {
            whole_words
        },
        end,
    ]
    .concat()
    .into())
}

fn wordwrap(_: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [width, long_words, joint, hyphens] = args.bind([
        "width",
        "break_long_words",
        "wrapstring",
        "break_on_hyphens",
    ])?;
    let (width, joint) = (width.size_or(79)?, joint.str_or("\n")?);
    let (long_words, hyphens) = (long_words.flag_or(true)?, hyphens.flag_or(true)?);
    if width == 0 {
        bail!("wordwrap's width must be at least 1");
    }
    let mut wrapped = Vec::new();
    for line in lines(as_str(value)?, false) {
        let rows = wrap(&Vec::from_iter(line.chars()), width, long_words, hyphens);
        wrapped.extend(if rows.is_empty() {
            vec![String::new()]
        } else {
            rows
        });
    }
    python::reserve(wrapped.len(), joint.len())?;
    Ok(wrapped.join(joint).into())
}

/// Runs of blanks and words, with a word parted after a hyphen that has letters on both sides.
fn chunks(line: &[char], hyphens: bool) -> Vec<&[char]> {
    let letter = |at: usize| line.get(at).is_some_and(|&c| is_word(c) && !c.is_numeric());
    let hyphen = |at: usize| line.get(at) == Some(&'-');
    let back = usize::wrapping_sub;
    let breaks = |at: usize| {
        let before = letter(back(at, 2))
            && (letter(back(at, 3)) || (hyphen(back(at, 3)) && letter(back(at, 4))));
        let after = letter(at) && (letter(at + 1) || (hyphen(at + 1) && letter(at + 2)));
        line[at].is_ascii_whitespace() != line[at - 1].is_ascii_whitespace()
            || (hyphens && hyphen(at - 1) && before && after)
    };
    let ends = (1..=line.len()).filter(|&at| at == line.len() || breaks(at));
    ends.scan(0, |start, end| {
        Some(&line[std::mem::replace(start, end)..end])
    })
    .collect()
}

/// Fills rows greedily, as Python's `textwrap` does.
fn wrap(line: &[char], width: usize, long_words: bool, hyphens: bool) -> Vec<String> {
    let is_blank = |chunk: &mut &[char]| chunk.iter().all(|&c| is_space(c));
    let (mut pending, mut rows) = (chunks(line, hyphens), Vec::new());
    pending.reverse();
    while !pending.is_empty() {
        pending.pop_if(|chunk| !rows.is_empty() && is_blank(chunk));
        let (mut row, mut room) = (Vec::new(), width);
        while let Some(chunk) = pending.pop_if(|chunk| chunk.len() <= room) {
            room -= chunk.len();
            row.push(chunk);
        }
        if let Some(word) =
            pending.pop_if(|word| word.len() > width && (long_words || row.is_empty()))
        {
            let hyphen = word[..room]
                .iter()
                .rposition(|&c| c == '-')
                .filter(|&at| hyphens && word[..at].iter().any(|&c| c != '-'));
            let (head, tail) = word.split_at(if long_words {
                hyphen.map_or(room, |at| at + 1)
            } else {
                word.len()
            });
            row.push(head);
            pending.extend(Some(tail).filter(|tail| !tail.is_empty()));
        }
        row.pop_if(is_blank);
        rows.extend((!row.is_empty()).then(|| String::from_iter(row.concat())));
    }
    rows
}

fn snake_case(text: &str) -> String {
    let letters = Vec::from_iter(text.chars());
    let is_lower = |at: usize| letters.get(at).is_some_and(|c| c.is_lowercase());
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
