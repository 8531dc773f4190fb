//! Patterns for addresses.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, ipv4_mask_to_prefix};

/// Reads an address as Python's `ip_interface` does: alone, or with a prefix length, a netmask or a
/// host mask. Its host bits are kept.
pub fn parse_network(text: &str) -> Option<IpNet> {
    let Some((address, mask)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    let address: IpAddr = address.parse().ok()?;
    let length = if mask.bytes().all(|byte| byte.is_ascii_digit()) {
        mask.parse().ok()?
    } else {
        let mask: Ipv4Addr = mask.parse().ok().filter(|_| address.is_ipv4())?;
        (ipv4_mask_to_prefix(mask).or(ipv4_mask_to_prefix(!mask))).ok()?
    };
    IpNet::new(address, length).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_python_does() {
        for (text, expected) in [
            ("10.0.0.1", Some("10.0.0.1/32")),
            ("10.0.0.1/8", Some("10.0.0.1/8")),
            ("10.0.0.1/255.255.0.0", Some("10.0.0.1/16")),
            ("10.0.0.1/0.0.0.255", Some("10.0.0.1/24")),
            ("::1/64", Some("::1/64")),
            ("10.0.0.1/255.0.255.0", None),
            ("10.0.0.1/33", None),
            ("10.0.0.1/+8", None),
            ("10.0.0.1/", None),
            ("::1/ffff::", None),
            ("::1/255.0.0.0", None),
        ] {
            let found = parse_network(text).map(|network| network.to_string());
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }
}
