//! The minion's id.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use saltern_formats::text;
use saltern_value::{Dict, Value};

/// The machine's own name.
pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// The name that the resolver has for this machine's address, or else its own.
/// This may wait for DNS.
pub fn fqdn() -> String {
    let own = hostname();
    let address = dns_lookup::lookup_host(&own)
        .ok()
        .and_then(|mut addresses| addresses.next());
    address
        .and_then(|address| dns_lookup::lookup_addr(&address).ok())
        .unwrap_or(own)
}

/// The id that `options` give, or that is kept in `cache`, or that is made now and kept there.
pub(crate) fn resolve(options: &Dict, cache: &Path) -> String {
    let option = |name| options.get(name).filter(Value::is_true);
    let caching = options
        .get("minion_id_caching")
        .is_none_or(|flag| flag.is_true());
    let given = option("id").map(|id| id.to_string());
    let id = given
        .or_else(|| cached(cache).filter(|_| caching))
        .unwrap_or_else(|| {
            let names = [fqdn(), hostname()].into_iter();
            let name = names
                .into_iter()
                .find(|name| !is_local(name))
                .unwrap_or("localhost".into());
            let id = adjust(
                name,
                option("minion_id_lowercase").is_some(),
                option("minion_id_remove_domain"),
            );
            if caching {
                // Only where Salt's folder exists and is ours to write. Otherwise it is made each time.
                let _ = fs::write(cache, &id);
            }
            id
        });
    match option("append_domain").map(|domain| domain.to_str()) {
        Some(domain) if !id.ends_with(&*domain) && !id.ends_with('.') => format!("{id}.{domain}"),
        _ => id,
    }
}

fn cached(path: &Path) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    let id = text::decode(&bytes).ok()?;
    let id = id.trim_start().lines().next()?.trim_end();
    (id != "localhost").then(|| id.to_owned())
}

fn is_local(name: &str) -> bool {
    name.is_empty() || name.starts_with("localhost") || name.starts_with("ip6-")
}

/// `remove_domain` is `True` for any domain, or the one to remove.
fn adjust(mut name: String, lowercase: bool, remove_domain: Option<Value>) -> String {
    if lowercase {
        name = name.to_lowercase();
    }
    let short = match remove_domain {
        _ if name.parse::<Ipv4Addr>().is_ok() => None,
        Some(Value::Str(domain)) => {
            let (host, own) = name
                .split_at_checked(name.len().saturating_sub(domain.len()))
                .unwrap_or_default();
            host.strip_suffix('.')
                .filter(|_| own.eq_ignore_ascii_case(&domain))
        }
        Some(_) => name.split('.').next(),
        None => None,
    };
    short.unwrap_or(&name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_removed_only_where_it_matches() {
        let id = |domain: Value| adjust("Web.Example.org".into(), true, Some(domain));
        assert_eq!(id(true.into()), "web");
        assert_eq!(id("ORG".into()), "web.example");
        assert_eq!(id("ample.org".into()), "web.example.org");
    }
}
