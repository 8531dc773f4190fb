//! Filters for HTML, XML and URLs.

use saltern_value::Value;

use super::Entries;
use crate::error::{Result, bail};
use crate::eval::Eval;
use crate::python::{self, Args, as_dict, escape_html, is_space, iterate, text};

pub(super) const FILTERS: Entries = &[
    ("safe", |eval, value, args| {
        args.none(eval.markup(&text(value)?))
    }),
    ("escape", escape),
    ("e", escape),
    ("forceescape", |eval, value, args| {
        args.none(eval.markup(&escape_html(&text(value)?)))
    }),
    ("striptags", |_, value, args| {
        args.none(strip_tags(&text(value)?))
    }),
    ("xmlattr", |eval, value, args| {
        let mut attributes = String::new();
        for (name, value) in as_dict(value)?
            .iter()
            .filter(|(_, value)| !value.is_none() && !python::is_undefined(value))
        {
            if python::as_str(&name)?.contains(|c| is_space(c) || "/>=".contains(c)) {
                bail!("{name:?} cannot be the name of an attribute");
            }
            attributes += &format!(" {}=\"{}\"", eval.escaped(&name)?, eval.escaped(&value)?);
        }
        Ok(if args.bind(["autospace"])?[0].flag_or(true)? {
            &attributes
        } else {
            attributes.trim_start()
        }
        .into())
    }),
    ("urlencode", |_, value, args| args.none(url_encode(value)?)),
    ("urlize", urlize),
    ("xml", |eval, value, args| {
        let Some((tag, content)) = as_dict(value)?.iter().next_back() else {
            bail!("an empty dict is no XML document")
        };
        let mut document = String::from("<?xml version=\"1.0\" ?>\n");
        write_element(eval, &tag, &content, 0, &mut document)?;
        args.none(eval.markup(&document))
    }),
];

fn escape(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let escaped = eval.escaped(value)?;
    args.none(eval.markup(&escaped))
}

fn strip_tags(html: &str) -> String {
    let without = |mut rest: &str, open: &str, close: &str| {
        let mut kept = String::new();
        while let Some((before, inside)) = rest.split_once(open)
            && let Some((_, after)) = inside.split_once(close)
        {
            kept.push_str(before);
            rest = after;
        }
        kept + rest
    };
    let words = without(&without(html, "<!--", "-->"), "<", ">")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let mut pieces = words.split('&');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece
            .split_once(';')
            .and_then(|(name, rest)| Some((entity(name)?, rest)))
        {
            Some((c, rest)) => text + c.encode_utf8(&mut [0; 4]) + rest,
            None => text + "&" + piece,
        }
    })
}

fn entity(name: &str) -> Option<char> {
    let named = [
        ("amp", '&'),
        ("lt", '<'),
        ("gt", '>'),
        ("quot", '"'),
        ("apos", '\''),
        ("nbsp", '\u{a0}'),
    ];
    match (name.strip_prefix("#x"), name.strip_prefix('#')) {
        (Some(hex), _) => char::from_u32(u32::from_str_radix(hex, 16).ok()?),
        (_, Some(decimal)) => char::from_u32(decimal.parse().ok()?),
        _ => named
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, c)| *c),
    }
}

fn url_encode(value: &Value) -> Result<String> {
    let quote = |value: &Value, in_query: bool| -> Result<String> {
        let encode = |byte: u8| match byte {
            b' ' if in_query => "+".into(),
            b'/' if !in_query => "/".into(),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        Ok(text(value)?.bytes().map(encode).collect())
    };
    let pairs = match value {
        Value::Dict(dict) => python::pairs(dict)?,
        _ if value.as_str().is_none() && python::is_iterable(value) => iterate(value)?,
        _ => return quote(value, false),
    };
    let field = |pair: &Value| match &iterate(pair)?[..] {
        [name, value] => Ok(format!("{}={}", quote(name, true)?, quote(value, true)?)),
        _ => bail!("urlencode takes a string, a dict or pairs"),
    };
    Ok(pairs
        .iter()
        .map(field)
        .collect::<Result<Vec<_>>>()?
        .join("&"))
}

/// Makes links of words that begin with a scheme or `www.`, and of mail addresses.
fn urlize(eval: &mut Eval, value: &Value, args: Args) -> Result<Value> {
    let [limit, nofollow, target, rel] =
        args.bind(["trim_url_limit", "nofollow", "target", "rel"])?;
    let mut relations: std::collections::BTreeSet<&str> = rel
        .str_or("")?
        .split_whitespace()
        .chain(["noopener"])
        .collect();
    relations.extend(nofollow.flag()?.then_some("nofollow"));
    let mut attributes = format!(
        " rel=\"{}\"",
        escape_html(&Vec::from_iter(relations).join(" "))
    );
    if let Some(target) = target.given() {
        attributes += &format!(" target=\"{}\"", eval.escaped(target)?);
    }
    let limit = limit.size_or(usize::MAX)?;
    let link = |word: &str| {
        let rest = word.trim_start_matches('(');
        let url = rest.trim_end_matches(|c| is_space(c) || ").,".contains(c));
        let shown = url
            .char_indices()
            .nth(limit)
            .map_or(url.to_owned(), |(end, _)| format!("{}...", &url[..end]));
        let mailbox = url.trim_start_matches("mailto:");
        let anchor = if url.starts_with("http://") || url.starts_with("https://") {
            format!("<a href=\"{url}\"{attributes}>{shown}</a>")
        } else if url.starts_with("www.") {
            format!("<a href=\"https://{url}\"{attributes}>{shown}</a>")
        } else if mailbox.split_once('@').is_some_and(|(user, host)| {
            !user.is_empty() && host.contains('.') && !mailbox.contains(':')
        }) {
            format!("<a href=\"mailto:{mailbox}\">{mailbox}</a>")
        } else {
            url.to_owned()
        };
        [
            &word[..word.len() - rest.len()],
            &anchor,
            &rest[url.len()..],
        ]
        .concat()
    };
    Ok(eval
        .escaped(value)?
        .split_inclusive(is_space)
        .map(link)
        .collect::<String>()
        .into())
}

/// A list repeats its tag. In a dict, lists and dicts are children and the rest are attributes.
fn write_element(
    eval: &mut Eval,
    tag: &Value,
    content: &Value,
    depth: usize,
    out: &mut String,
) -> Result<()> {
    eval.spend(1)?;
    python::reserve(out.len(), 1)?;
    let escaped = |value: &Value| {
        text(value).map(|text| {
            escape_html(&text)
                .replace("&#39;", "'")
                .replace("&#34;", "&quot;")
        })
    };
    let indent = " ".repeat(depth);
    match content {
        Value::List(list) => list
            .iter()
            .try_for_each(|item| write_element(eval, tag, &item, depth, out))?,
        Value::Dict(dict) => {
            let (children, attributes): (Vec<_>, Vec<_>) = dict
                .iter()
                .partition(|(_, value)| matches!(value, Value::List(_) | Value::Dict(_)));
            *out += &format!("{indent}<{tag}");
            for (name, value) in &attributes {
                *out += &format!(" {name}=\"{}\"", escaped(value)?);
            }
            if children.is_empty() {
                *out += "/>\n";
            } else {
                *out += ">\n";
                children
                    .iter()
                    .try_for_each(|(tag, child)| write_element(eval, tag, child, depth + 1, out))?;
                *out += &format!("{indent}</{tag}>\n");
            }
        }
        _ => *out += &format!("{indent}<{tag}>{}</{tag}>\n", escaped(content)?),
    }
    Ok(())
}
