//! The value of each extension as Salt shows it. Its misspelt keys are kept, since templates use them.

use saltern_sdk::{Value, json};

use super::{general_name, words};
use crate::der::{self, Element, field, group};
use crate::objects::Rdn;
use crate::pem;

pub fn basic_constraints(value: Element<'_>) -> Option<Value> {
    Some(
        json!({"ca": flag(value, der::BOOLEAN), "pathlen": member(value, der::INTEGER).and_then(Element::number)}),
    )
}

pub fn key_usage(value: Element<'_>) -> Option<Value> {
    let mut usages: Vec<_> = words::KEY_USAGES
        .into_iter()
        .zip((0..).map(|bit| value.bit(bit)))
        .collect();
    usages.sort_unstable();
    Some(usages.into_iter().collect())
}

pub fn purposes(value: Element<'_>) -> Option<Value> {
    each(value, |purpose| {
        Some(words::word_for(words::PURPOSES, purpose).into())
    })
}

pub fn subject_key_id(value: Element<'_>) -> Option<Value> {
    only(pem::to_hex(value.body))
}

pub fn authority_key_id(value: Element<'_>) -> Option<Value> {
    Some(json!({
        "keyid": member(value, field(0)).map(|id| pem::to_hex(id.body)),
        "issuer": member(value, group(1)).map(|names| name_list(Some(names))),
        "issuer_sn": member(value, field(2)).map(|serial| pem::to_hex(serial.digits())),
    }))
}

pub fn names(value: Element<'_>) -> Option<Value> {
    only(name_list(Some(value)))
}

pub fn access(value: Element<'_>) -> Option<Value> {
    each(value, |description| {
        let mut parts = description.members();
        let method = words::word_for(words::ACCESS_METHODS, parts.next()?);
        Some(json!({method: general_name::value(parts.next()?)}))
    })
}

pub fn distribution_points(value: Element<'_>) -> Option<Value> {
    each(value, |point| {
        Some(json!({
            "crlissuer": name_list(member(point, group(2))),
            "fullname": full_name(point),
            "reasons": reasons(member(point, field(1))),
            "relativename": relative_name(point),
        }))
    })
}

pub fn issuing_point(value: Element<'_>) -> Option<Value> {
    Some(json!({
        "fullname": full_name(value),
        "onysomereasons": reasons(member(value, field(3))),
        "relativename": relative_name(value),
        "onlyuser": flag(value, field(1)),
        "onlyCA": flag(value, field(2)),
        "onlyAA": flag(value, field(5)),
        "indirectCRL": flag(value, field(4)),
    }))
}

pub fn policies(value: Element<'_>) -> Option<Value> {
    each(value, |policy| {
        let qualifiers: Option<Vec<_>> = members(member(policy, der::SEQUENCE))
            .map(qualifier)
            .collect();
        Some(json!({member(policy, der::OID)?.dotted(): qualifiers?}))
    })
}

fn qualifier(qualifier: Element<'_>) -> Option<Value> {
    let value = qualifier.members().nth(1)?;
    if value.tag != der::SEQUENCE {
        return Some(json!({"practice_statement": value.text()}));
    }
    let reference = member(value, der::SEQUENCE);
    let numbers = members(reference)
        .nth(1)
        .map(|numbers| numbers.members().map(Element::number).collect::<Vec<_>>());
    Some(json!({
        "organizataion": members(reference).next().map(Element::text),
        "notice_numbers": numbers,
        "explicit_text": value.members().find(|text| text.tag != der::SEQUENCE).map(Element::text),
    }))
}

pub fn policy_constraints(value: Element<'_>) -> Option<Value> {
    let number = |tag| member(value, field(tag)).and_then(Element::number);
    Some(json!({"inhibitPolicyMapping": number(1), "requireExplicitPolicy": number(0)}))
}

pub fn name_constraints(value: Element<'_>) -> Option<Value> {
    let bases =
        |tag| members(member(value, group(tag))).filter_map(|subtree| subtree.members().next());
    let scope = |tag| bases(tag).map(general_name::describe).collect::<Vec<_>>();
    Some(json!({"excluded": scope(1), "permitted": scope(0)}))
}

pub fn number(value: Element<'_>) -> Option<Value> {
    value
        .number()
        .map_or_else(|| only(pem::to_hex(value.digits())), only)
}

pub fn no_check(_: Element<'_>) -> Option<Value> {
    only(true)
}

pub fn tls_features(value: Element<'_>) -> Option<Value> {
    each(value, |feature| {
        let code = feature.number()?;
        Some(
            words::TLS_FEATURES
                .iter()
                .find(|row| row.1 == code)
                .map_or(code.into(), |row| row.0.into()),
        )
    })
}

pub fn reason(value: Element<'_>) -> Option<Value> {
    only(*words::REASON_CODES.get(usize::try_from(value.number()?).ok()?)?)
}

pub fn date(value: Element<'_>) -> Option<Value> {
    only(crate::date::format(crate::date::decode(value)?))
}

/// For the kinds that Salt leaves out.
pub fn nothing(_: Element<'_>) -> Option<Value> {
    None
}

fn only(value: impl Into<Value>) -> Option<Value> {
    Some(json!({"value": value.into()}))
}

fn each(list: Element<'_>, describe: fn(Element<'_>) -> Option<Value>) -> Option<Value> {
    only(list.members().map(describe).collect::<Option<Vec<_>>>()?)
}

fn members(parent: Option<Element<'_>>) -> impl Iterator<Item = Element<'_>> {
    parent.into_iter().flat_map(Element::members)
}

fn member(parent: Element<'_>, tag: u8) -> Option<Element<'_>> {
    parent.members().find(|member| member.tag == tag)
}

fn flag(parent: Element<'_>, tag: u8) -> bool {
    member(parent, tag).is_some_and(|flag| flag.body != [0])
}

fn name_list(names: Option<Element<'_>>) -> Vec<String> {
    members(names).map(general_name::describe).collect()
}

fn full_name(point: Element<'_>) -> Vec<String> {
    name_list(member(point, group(0)).and_then(|name| member(name, group(0))))
}

fn relative_name(point: Element<'_>) -> Option<String> {
    Some(Rdn::decode(member(member(point, group(0))?, group(1))?)?.to_string())
}

fn reasons(flags: Option<Element<'_>>) -> Vec<&'static str> {
    let set =
        (1..words::REASON_FLAGS.len()).filter(|&bit| flags.is_some_and(|flags| flags.bit(bit)));
    let mut reasons: Vec<_> = set.map(|bit| words::REASON_FLAGS[bit]).collect();
    reasons.sort_unstable();
    reasons
}
