//! What a manifest asks for over all calls: the form in which an operator reads and grants it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::bounds::{Entry, Key, NO_PACKAGE};
use crate::capability::Kind;
use crate::denial::yaml_list;
use crate::needs::{Shape, Slot};
use crate::pattern::Pattern;
use crate::root;
use crate::{Access, Capability, Function, Manifest, Nature, Need};

/// One capability on one template or argument list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ask {
    /// The kind of access.
    pub capability: Capability,
    /// What it acts on, as the manifest writes it.
    pub object: String,
    /// The argument that must be true for it to count.
    pub when: Option<String>,
    /// The arguments that the object is made from.
    pub arguments: Vec<String>,
    /// The policy entry that allows it.
    entry: String,
}

impl Function {
    /// Its needs, one object at a time.
    pub fn asks(&self) -> impl Iterator<Item = Ask> {
        self.needs.iter().flat_map(asks)
    }

    /// The keys of the minion's data that its templates use, and so that it can learn.
    pub fn settings(&self) -> BTreeSet<&str> {
        let templates = self.needs.iter().flat_map(|need| need.shape.templates());
        templates.flat_map(|template| template.settings()).collect()
    }
}

impl Manifest {
    /// The policy keys that give the module what it asks for, each with its list as a line of YAML.
    pub fn grant(&self) -> Vec<(&'static str, String)> {
        let mut lists = BTreeMap::<Key, BTreeSet<String>>::new();
        for ask in self.functions.iter().flat_map(Function::asks) {
            if let Some(key) = ask.capability.key() {
                lists.entry(key).or_default().insert(ask.entry);
            }
        }
        for key in self.functions.iter().flat_map(Function::settings) {
            lists.entry(Key::Pillar).or_default().insert(key.into());
        }
        let line = |(key, list): (Key, BTreeSet<String>)| {
            (key.name(), yaml_list(list.iter().map(String::as_str)))
        };
        lists.into_iter().map(line).collect()
    }
}

fn asks(need: &Need) -> Vec<Ask> {
    let capability = need.capability();
    let ask = |object: String, entry: String, arguments: Vec<&str>| Ask {
        capability,
        object,
        when: need.when().map(str::to_owned),
        arguments: arguments.into_iter().map(str::to_owned).collect(),
        entry,
    };
    match &need.shape {
        _ if capability == Capability::Script => vec![ask(String::new(), "*".into(), vec![])],
        _ if capability.kind() == Kind::Nothing => {
            vec![ask(String::new(), NO_PACKAGE.into(), vec![])]
        }
        Shape::Objects(templates) => (templates.iter().zip(need.templates()))
            .map(|(template, written)| {
                let widest = template.widest();
                // A wildcard in the policy matches no line that has a pipe or a quote.
                let is_any =
                    widest.is_empty() || capability == Capability::Shell && widest.contains('*');
                let entry = if is_any { "*".into() } else { widest };
                ask(written.clone(), entry, template.arguments().collect())
            })
            .collect(),
        Shape::Command(slots) => {
            let word = |(slot, written): (&Slot, &String)| match slot {
                Slot::Fixed(_) => quoted(written),
                Slot::Bound(template) if template.is_list() => "**".into(),
                Slot::Bound(template) => quoted(&template.widest()),
            };
            let words: Vec<_> = slots.iter().zip(need.templates()).map(word).collect();
            let written: Vec<_> = need.templates().iter().map(|it| quoted(it)).collect();
            vec![ask(
                written.join(" "),
                words.join(" "),
                need.shape.arguments().collect(),
            )]
        }
    }
}

fn quoted(word: &str) -> String {
    if word.is_empty() || word.contains(|c: char| c.is_whitespace() || "'\"\\#".contains(c)) {
        crate::command::join(&[word.to_owned()])
    } else {
        word.to_owned()
    }
}

impl Ask {
    /// Whether a request, with its object as the journal prints it, makes use of this.
    pub fn is_used_by(&self, capability: Capability, object: &str) -> bool {
        let access = Access::new(capability, object);
        capability == self.capability
            && Entry::parse(capability.kind(), &self.entry)
                .is_ok_and(|entry| entry.allows(&access.request()))
    }

    /// Whether it gives the module all of the pillar, and so each of the minion's secrets.
    pub fn is_whole_pillar(&self) -> bool {
        self.capability == Capability::Pillar && self.entry == "*"
    }

    /// Why it amounts to root, if it is known to. `own` are the folders that the minion obeys.
    pub fn root_reason(&self, own: &[&Path]) -> Option<&'static str> {
        use Capability::*;
        let pattern = Pattern::new(Kind::Path, &self.entry);
        Some(match self.capability {
            Install | Uninstall => "a package's scripts run as root",
            KernelModule => "a kernel module is part of the kernel",
            Power => "it stops the machine",
            Signal if self.entry == "*" => "it can end any process",
            can if can.nature() == Nature::Unconfined => "programs run outside the sandbox",
            Setuid => "a setuid file runs as its owner",
            User | Group => "an account can be given root's rights",
            Publish => "it reaches other machines",
            Connect | Consult if root::socket(&self.entry).is_some() => {
                "that can be a socket, such as Docker's, whose server obeys root"
            }
            Write | Link | Chown | Mount if root::obeyed(&pattern, own, None).is_some() => {
                "that can be a file which root runs or obeys"
            }
            Read | ReadKey | UseKey if root::credentials(&pattern, own).is_some() => {
                "that can be one of root's credentials"
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ask(can: &str, on: &[&str]) -> Ask {
        asks(&serde_json::from_value(json!({"can": can, "on": on})).unwrap()).remove(0)
    }

    #[test]
    fn an_argument_widens_to_a_wildcard() {
        let rows: &[(&str, &[&str], &str)] = &[
            ("write", &["/etc/motd.d/{name}"], "/etc/motd.d/**"),
            ("write", &["/srv/{a}{b}.conf"], "/srv/*.conf"),
            ("read", &["/srv/{site}/logs/**"], "/srv/*/logs/**"),
            ("write", &["{name}.bak"], "/**"),
            ("read", &["/**"], "/**"),
            ("source", &["{source}"], "*"),
            ("pillar", &["shop:{key}"], "shop:*"),
            ("shell", &["df | tail -1"], "df | tail -1"),
            ("shell", &["df {name}"], "*"),
            (
                "change",
                &["tool", "a b", "--to={name}", "{all[]}"],
                "tool 'a b' --to=* **",
            ),
            ("list-packages", &[], NO_PACKAGE),
            ("connect", &["tcp://{host}:5432"], "tcp://*:5432"),
            ("connect", &["tls://{server}"], "tls://*:*"),
            (
                "connect",
                &["unix:/run/shop/{name}.sock"],
                "unix:/run/shop/**",
            ),
            ("connect", &["unix:{socket}"], "unix:/**"),
            ("connect", &["{address}"], "*"),
        ];
        for (can, on, entry) in rows {
            assert_eq!(ask(can, on).entry, *entry);
        }
    }

    #[test]
    fn what_root_obeys_is_marked() {
        let is_root = |can, on| {
            ask(can, &[on])
                .root_reason(&[Path::new("/srv/conf")])
                .is_some()
        };
        for path in [
            "{name}",
            "/etc",
            "/etc/{name}",
            "/etc/cron.d/x",
            "/etc/c*d/x",
            "/srv/conf/policy.d/x",
        ] {
            assert!(is_root("write", path), "{path}");
        }
        for path in ["/etc/motd.d/{name}", "/etc/shop-{name}.conf", "/srv/www/**"] {
            assert!(!is_root("write", path), "{path}");
        }
        assert!(is_root("read", "/etc/**") && is_root("probe", "id"));
        assert!(
            is_root("connect", "unix:/var/run/docker.sock") && is_root("connect", "unix:{path}")
        );
        assert!(
            !is_root("connect", "unix:/run/redis.sock") && !is_root("connect", "tcp://{host}:1")
        );
        assert!(!is_root("read", "/etc") && !is_root("read", "/etc/passwd"));
    }

    #[test]
    fn reading_is_no_use_of_write() {
        let write = ask("write", &["/srv/{name}"]);
        assert!(write.is_used_by(Capability::Write, "/srv/a"));
        assert!(!write.is_used_by(Capability::Read, "/srv/a"));
        assert!(!write.is_used_by(Capability::Write, "/etc/a"));
    }
}
