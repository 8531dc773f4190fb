//! The value of each extension, from its setting. The structures are those of RFC 5280.

use saltern_sdk::content::Algorithm;
use saltern_sdk::{Arg, Map, Result, Value, ValueExt, bail};

use super::setting::{Setting, pairs};
use super::words::{self, identifier, position};
use super::{Context, SUBJECT_ALT_NAME, SUBJECT_KEY_ID, find, general_name};
use crate::der::{self, Element, field, group};
use crate::objects::{PublicKey, Rdn};
use crate::{fields, material, pem};

type Encoded = Result<Vec<u8>>;

pub fn basic_constraints(setting: &Setting, _: Context<'_>) -> Encoded {
    let options = setting.options(&["CA", "pathlen"])?;
    let is_ca = match options
        .get("CA")
        .map(|flag| flag.to_text().to_lowercase())
        .as_deref()
    {
        Some("true") => true,
        Some("false") => false,
        _ => bail!("it needs CA:true or CA:false"),
    };
    let length = optional_number(der::INTEGER, &options, "pathlen")?;
    if !is_ca && !length.is_empty() {
        bail!("only a CA can have a pathlen");
    }
    Ok(der::sequence(&[der::flag(der::BOOLEAN, is_ca), length]))
}

pub fn key_usage(setting: &Setting, _: Context<'_>) -> Encoded {
    let usages = setting.words();
    let has = |word: &str| usages.iter().any(|usage| usage.eq_ignore_ascii_case(word));
    if (has("encipherOnly") || has("decipherOnly")) && !has("keyAgreement") {
        bail!("encipherOnly and decipherOnly need keyAgreement");
    }
    bits(der::BIT_STRING, &words::KEY_USAGES, &usages)
}

pub fn netscape_type(setting: &Setting, _: Context<'_>) -> Encoded {
    bits(der::BIT_STRING, &words::NETSCAPE_TYPES, &setting.words())
}

pub fn purposes(setting: &Setting, _: Context<'_>) -> Encoded {
    list(
        setting
            .words()
            .iter()
            .map(|word| identifier(words::PURPOSES, word)),
    )
}

pub fn subject_key_id(setting: &Setting, context: Context<'_>) -> Encoded {
    let id = match (setting.text().as_str(), context.subject_key) {
        ("hash", Some(key)) => key_id(key)?,
        (digits, _) => pem::from_hex(digits)
            .filter(|id| !id.is_empty())
            .ok_or("it must be 'hash', or hex digits")?,
    };
    Ok(der::frame(der::OCTET_STRING, &id))
}

pub fn authority_key_id(setting: &Setting, context: Context<'_>) -> Encoded {
    let options = setting.options(&["keyid", "issuer"])?;
    let signer = context.signer.ok_or("it needs a signing_cert")?;
    let mut members = Vec::new();
    if options.contains_key("keyid") {
        let stated = find(signer.extensions, SUBJECT_KEY_ID)
            .and_then(|extension| Element::parse(&extension.value));
        let id = stated.map_or_else(|| key_id(signer.public_key), |id| Ok(id.body.to_vec()))?;
        members.push(der::frame(field(0), &id));
    }
    // As in OpenSSL, a plain `issuer` only stands in for a missing `keyid`.
    if options
        .get("issuer")
        .is_some_and(|when| when == "always" || members.is_empty())
    {
        members.push(der::frame(
            group(1),
            &der::frame(general_name::DIRECTORY, &signer.issuer.der),
        ));
        members.push(der::unsigned(field(2), signer.serial));
    }
    list(members.into_iter().map(Ok))
}

pub fn names(setting: &Setting, _: Context<'_>) -> Encoded {
    list([general_name::encode_all(&setting.pairs())])
}

pub fn issuer_names(setting: &Setting, context: Context<'_>) -> Encoded {
    let (copies, own): (Vec<_>, Vec<_>) = setting
        .pairs()
        .into_iter()
        .partition(|(kind, value)| kind == "issuer" && value == "copy");
    let copy = |_| {
        let names = context
            .signer
            .and_then(|signer| Element::parse(&find(signer.extensions, SUBJECT_ALT_NAME)?.value));
        Ok(names
            .ok_or("issuer:copy needs a signing_cert that has a subjectAltName")?
            .body
            .to_vec())
    };
    list(
        copies
            .first()
            .map(copy)
            .into_iter()
            .chain([general_name::encode_all(&own)]),
    )
}

pub fn access(setting: &Setting, _: Context<'_>) -> Encoded {
    let mut descriptions = Vec::new();
    for (method, locations) in setting.pairs() {
        for location in pairs(&locations) {
            descriptions.push(list([
                identifier(words::ACCESS_METHODS, &method),
                general_name::encode_all(&[location]),
            ]));
        }
    }
    list(descriptions)
}

pub fn distribution_points(setting: &Setting, _: Context<'_>) -> Encoded {
    list(setting.items.iter().map(|item| {
        let options = match item {
            Value::Object(_) => {
                Setting::new(item).options(&["fullname", "relativename", "reasons", "crlissuer"])?
            }
            name => Map::from_iter([("fullname".to_owned(), name.clone())]),
        };
        let (name, issuer) = (
            point_name(&options)?,
            optional_names(group(2), &options, "crlissuer")?,
        );
        if name.is_empty() && issuer.is_empty() {
            bail!("a distribution point needs a fullname, a relativename or a crlissuer");
        }
        Ok(der::sequence(&[
            name,
            reasons(field(1), &options, "reasons")?,
            issuer,
        ]))
    }))
}

pub fn issuing_point(setting: &Setting, _: Context<'_>) -> Encoded {
    let options = setting.options(&[
        "fullname",
        "relativename",
        "onlyuser",
        "onlyCA",
        "onlysomereasons",
        "indirectCRL",
        "onlyAA",
    ])?;
    // In OpenSSL's text form, a flag that is off is a word, which Python would take for true.
    let is_off = |word: String| ["false", "no", "n"].contains(&word.to_lowercase().as_str());
    let is_set = |key: &str| given(&options, key).is_some_and(|flag| !is_off(flag.to_text()));
    if ["onlyuser", "onlyCA", "onlyAA"]
        .into_iter()
        .filter(|key| is_set(key))
        .count()
        > 1
    {
        bail!("only one of onlyuser, onlyCA and onlyAA can be true");
    }
    let flag = |number, key| Ok(der::flag(field(number), is_set(key)));
    let some_reasons = reasons(field(3), &options, "onlysomereasons");
    list([
        point_name(&options),
        flag(1, "onlyuser"),
        flag(2, "onlyCA"),
        some_reasons,
        flag(4, "indirectCRL"),
        flag(5, "onlyAA"),
    ])
}

pub fn policies(setting: &Setting, _: Context<'_>) -> Encoded {
    list(setting.pairs().into_iter().map(|(policy, qualifiers)| {
        let qualifiers = if qualifiers.is_boolean() {
            Vec::new()
        } else {
            Vec::<Value>::from_value(qualifiers)?
        };
        let qualifiers: Vec<_> = qualifiers.iter().map(qualifier).collect::<Result<_>>()?;
        Ok(der::sequence(&[
            identifier(&[], &policy)?,
            der::optional(der::SEQUENCE, &qualifiers.concat()),
        ]))
    }))
}

fn qualifier(value: &Value) -> Encoded {
    if let Value::String(address) = value {
        return Ok(der::sequence(&[
            der::known_oid(words::PRACTICE_STATEMENT),
            ascii(address)?,
        ]));
    }
    let options = Setting::new(value).options(&["organization", "noticeNumbers", "text"])?;
    let text = |key| {
        given(&options, key).map(|text| der::frame(der::UTF8_STRING, text.to_text().as_bytes()))
    };
    let reference = match (text("organization"), given(&options, "noticeNumbers")) {
        (Some(organization), Some(numbers)) => {
            let numbers = Vec::<u64>::from_value(numbers.clone())?
                .into_iter()
                .map(|number| Ok(der::number(der::INTEGER, number)));
            der::sequence(&[organization, list(numbers)?])
        }
        (None, None) => Vec::new(),
        _ => bail!("a notice needs both organization and noticeNumbers, or neither"),
    };
    Ok(der::sequence(&[
        der::known_oid(words::USER_NOTICE),
        der::sequence(&[reference, text("text").unwrap_or_default()]),
    ]))
}

pub fn policy_constraints(setting: &Setting, _: Context<'_>) -> Encoded {
    const KEYS: [&str; 2] = ["requireExplicitPolicy", "inhibitPolicyMapping"];
    let options = setting.options(&KEYS)?;
    list(
        (0..)
            .zip(KEYS)
            .map(|(number, key)| optional_number(field(number), &options, key)),
    )
}

pub fn name_constraints(setting: &Setting, _: Context<'_>) -> Encoded {
    let mut scopes = [Vec::new(), Vec::new()];
    for (scope, names) in setting.pairs() {
        let subtrees = &mut scopes[position(&["permitted", "excluded"], &scope)?];
        for (kind, value) in pairs(&names) {
            subtrees.extend(der::sequence(&[general_name::encode_range(&kind, &value)?]));
        }
    }
    list(
        (0..)
            .zip(scopes)
            .map(|(number, subtrees)| Ok(der::optional(group(number), &subtrees))),
    )
}

pub fn number(setting: &Setting, _: Context<'_>) -> Encoded {
    let value = match &setting.items[..] {
        [Value::Object(map)] => map.get("value").cloned().unwrap_or_default(),
        _ => setting.text().into(),
    };
    Ok(der::number(der::INTEGER, u64::from_value(value)?))
}

pub fn no_check(_: &Setting, _: Context<'_>) -> Encoded {
    Ok(der::frame(der::NULL, &[]))
}

pub fn tls_features(setting: &Setting, _: Context<'_>) -> Encoded {
    let code =
        |word| Ok(words::TLS_FEATURES[position(&words::TLS_FEATURES.map(|row| row.0), word)?].1);
    list(
        setting
            .words()
            .iter()
            .map(|word| code(word).map(|code| der::number(der::INTEGER, code))),
    )
}

pub fn comment(setting: &Setting, _: Context<'_>) -> Encoded {
    ascii(&setting.text())
}

pub fn reason(setting: &Setting, _: Context<'_>) -> Encoded {
    Ok(der::number(
        der::ENUMERATED,
        position(&words::REASON_CODES, &setting.text())? as u64,
    ))
}

pub fn date(setting: &Setting, _: Context<'_>) -> Encoded {
    Ok(crate::date::encode(
        fields::Date::from_value(setting.text().into())?.0,
    ))
}

/// A sequence that must not be empty.
fn list(members: impl IntoIterator<Item = Encoded>) -> Encoded {
    let body = members.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if body.is_empty() {
        bail!("it cannot be empty");
    }
    Ok(der::frame(der::SEQUENCE, &body))
}

fn bits(tag: u8, known: &[&str], chosen: &[String]) -> Encoded {
    if chosen.is_empty() {
        bail!("it cannot be empty");
    }
    Ok(der::bits(
        tag,
        &chosen
            .iter()
            .map(|word| position(known, word))
            .collect::<Result<Vec<_>>>()?,
    ))
}

fn ascii(text: &str) -> Encoded {
    if !text.is_ascii() {
        bail!("'{text}' must be ASCII");
    }
    Ok(der::frame(der::IA5_STRING, text.as_bytes()))
}

fn key_id(key: &PublicKey) -> Encoded {
    material::hash(Algorithm::Sha1, &key.bare)
}

fn given<'a>(options: &'a Map, key: &str) -> Option<&'a Value> {
    options.get(key).filter(|value| value.is_true())
}

fn optional_number(tag: u8, options: &Map, key: &str) -> Encoded {
    let number = Option::<u64>::from_value(options.get(key).cloned().unwrap_or_default())?;
    Ok(number
        .map(|number| der::number(tag, number))
        .unwrap_or_default())
}

fn optional_names(tag: u8, options: &Map, key: &str) -> Encoded {
    Ok(der::optional(
        tag,
        &general_name::encode_all(&given(options, key).map(pairs).unwrap_or_default())?,
    ))
}

fn reasons(tag: u8, options: &Map, key: &str) -> Encoded {
    given(options, key).map_or(Ok(Vec::new()), |reasons| {
        bits(tag, &words::REASON_FLAGS, &Setting::new(reasons).words())
    })
}

fn point_name(options: &Map) -> Encoded {
    let full = optional_names(group(0), options, "fullname")?;
    let name = match given(options, "relativename") {
        None => full,
        Some(relative) if full.is_empty() => Rdn::parse(&relative.to_text())?.encode(group(1)),
        Some(_) => bail!("a distribution point cannot have both a fullname and a relativename"),
    };
    Ok(der::optional(group(0), &name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_that_is_spelt_false_is_off() {
        let point = |text: &str| issuing_point(&Setting::new(&text.into()), Context::default());
        assert_eq!(
            point("onlyuser:TRUE, onlyCA:FALSE, indirectCRL:no").unwrap(),
            der::sequence(&[der::flag(field(1), true)])
        );
    }
}
