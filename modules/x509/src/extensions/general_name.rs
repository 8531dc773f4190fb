//! The names in extensions: `DNS:example.com`, `IP:192.0.2.1` and their kin.

use std::net::IpAddr;

use saltern_sdk::{Result, Value, ValueExt, bail};

use crate::der::{self, Element};
use crate::objects::Name;
use crate::{domain, fields};

const EMAIL: u8 = der::field(1);
const DNS: u8 = der::field(2);
pub const DIRECTORY: u8 = der::group(4);
const URI: u8 = der::field(6);
const IP: u8 = der::field(7);
const REGISTERED_ID: u8 = der::field(8);

/// Encodes names, one after another.
pub fn encode_all(pairs: &[(String, Value)]) -> Result<Vec<u8>> {
    let encoded: Result<Vec<_>> = pairs
        .iter()
        .map(|(kind, value)| encode(kind, value))
        .collect();
    Ok(encoded?.concat())
}

/// Encodes a name that stands for a range, as in `nameConstraints`.
pub fn encode_range(kind: &str, value: &Value) -> Result<Vec<u8>> {
    if !kind.eq_ignore_ascii_case("ip") {
        return encode(kind, value);
    }
    let text = value.to_text();
    let range =
        network(&text).ok_or_else(|| format!("'{text}' is not a network such as 192.0.2.0/24"))?;
    Ok(der::frame(IP, &range))
}

fn encode(kind: &str, value: &Value) -> Result<Vec<u8>> {
    if value.is_boolean() || value.is_null() {
        bail!("'{kind}' lacks a type or a value: write a name as in DNS:example.com");
    }
    let text = value.to_text();
    let (tag, ascii) = match kind.to_lowercase().as_str() {
        "dns" => (DNS, host(&text, &["*.", "."])?),
        "email" | "mail" => match text.rsplit_once('@') {
            Some((user, domain)) => (EMAIL, format!("{user}@{}", host(domain, &[])?)),
            None => (EMAIL, host(&text, &["."])?),
        },
        "uri" => (URI, uri(&text)?),
        "ip" | "ip address" => {
            let address = text
                .parse()
                .map_err(|_| format!("'{text}' is not an IP address"))?;
            return Ok(der::frame(IP, &octets(address)));
        }
        "rid" => {
            return Ok(
                der::oid(REGISTERED_ID, &text).ok_or_else(|| format!("Invalid oid: {text}"))?
            );
        }
        "dirname" => return Ok(der::frame(DIRECTORY, &fields::name(value)?.der)),
        _ => bail!("GeneralName type {kind} is invalid. Valid: DNS, IP, email, URI, RID, dirName"),
    };
    if !ascii.bytes().all(|byte| byte.is_ascii_graphic()) {
        bail!("'{text}' may hold only visible ASCII characters");
    }
    Ok(der::frame(tag, ascii.as_bytes()))
}

/// A host name, which may start with one of `prefixes`.
fn host(text: &str, prefixes: &[&str]) -> Result<String> {
    let prefix = prefixes
        .iter()
        .find(|prefix| text.starts_with(**prefix))
        .unwrap_or(&"");
    Ok(format!(
        "{prefix}{}",
        domain::to_ascii(&text[prefix.len()..])?
    ))
}

fn uri(text: &str) -> Result<String> {
    let Some((scheme, rest)) = text.split_once("://") else {
        return Ok(text.to_owned());
    };
    let (name, rest) = rest.split_at(rest.find([':', '/', '?', '#']).unwrap_or(rest.len()));
    let name = if name.is_ascii() {
        name.to_owned()
    } else {
        host(name, &[])?
    };
    Ok(format!("{scheme}://{name}{rest}"))
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

/// An address and its mask, from either a prefix length or a mask.
fn network(text: &str) -> Option<Vec<u8>> {
    let (address, mask) = text.split_once('/').unzip();
    let address = octets(address.unwrap_or(text).parse().ok()?);
    let width = 8 * address.len() as u32;
    let length = match mask {
        Some(mask) => mask
            .parse()
            .ok()
            .or_else(|| Some(ones(&octets(mask.parse().ok()?))))?,
        None => width,
    };
    let full = u128::MAX
        .checked_shl(128u32.checked_sub(length)?)
        .unwrap_or(0)
        .to_be_bytes();
    let bits = &full[..address.len()];
    let is_stated_mask = mask
        .and_then(|mask| mask.parse().ok())
        .is_none_or(|mask| octets(mask) == bits);
    let is_first = address
        .iter()
        .zip(bits)
        .all(|(byte, mask)| byte & !mask == 0);
    (length <= width && is_stated_mask && is_first).then(|| [&address, bits].concat())
}

fn ones(mask: &[u8]) -> u32 {
    mask.iter().map(|byte| byte.count_ones()).sum()
}

/// A name as Salt shows it.
pub fn describe(name: Element<'_>) -> String {
    let prefix = match name.tag {
        EMAIL => "mail",
        DNS => "DNS",
        DIRECTORY => "dirName",
        URI => "URI",
        IP => "IP",
        REGISTERED_ID => "RID",
        _ => "otherName",
    };
    format!("{prefix}:{}", value(name))
}

/// A name without its type.
pub fn value(name: Element<'_>) -> String {
    let known = match (name.tag, name.body.len()) {
        (EMAIL | DNS | URI, _) => Some(name.text()),
        (DIRECTORY, _) => name
            .members()
            .next()
            .and_then(Name::decode)
            .map(|name| name.to_string()),
        (IP, 4 | 16) => Some(address(name.body)),
        (IP, length @ (8 | 32)) => Some(format!(
            "{}/{}",
            address(&name.body[..length / 2]),
            ones(&name.body[length / 2..])
        )),
        (REGISTERED_ID, _) => Some(name.dotted()),
        _ => None,
    };
    known.unwrap_or_else(|| hex::encode(name.body))
}

/// An address with no digit left out.
fn address(octets: &[u8]) -> String {
    match octets {
        [a, b, c, d] => format!("{a}.{b}.{c}.{d}"),
        _ => octets
            .chunks(2)
            .map(hex::encode)
            .collect::<Vec<_>>()
            .join(":"),
    }
}

#[cfg(test)]
mod tests {
    use super::network;

    #[test]
    fn a_network_has_a_whole_mask_and_no_host_bits() {
        assert_eq!(
            network("192.168.0.0/255.255.0.0"),
            Some(vec![192, 168, 0, 0, 255, 255, 0, 0])
        );
        assert_eq!(
            network("192.168.0.0/16"),
            network("192.168.0.0/255.255.0.0")
        );
        assert_eq!(network("::/0"), Some(vec![0; 32]));
        for wrong in [
            "10.0.0.1/8",
            "10.0.0.0/33",
            "10.0.0.0/255.0.255.0",
            "10.0.0.0/",
            "::/999",
            "ten",
        ] {
            assert_eq!(network(wrong), None, "{wrong}");
        }
    }
}
