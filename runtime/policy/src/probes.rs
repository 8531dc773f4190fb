//! What passes in a dry run on the operator's word that it changes nothing.

use crate::bounds::{Bounds, Entry, Key};
use crate::denial::yaml_list;
use crate::policy::ModuleEntry;
use crate::{Capability, Denial, Grant, Object, Origin, Reason, Request};

/// One item of `probes`.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// The list that it is a part of. `'*'` is in none: it vouches for what the lists allow.
    pub key: Option<Key>,
    pub entry: Entry,
}

impl Probe {
    /// The list that an item would be a part of, by how it begins.
    pub fn key_of(text: &str) -> Key {
        match text.split_once(':') {
            Some(("tcp" | "tls" | "unix", _)) => Key::Connect,
            Some(("http" | "https", _)) => Key::Send,
            _ => Key::Commands,
        }
    }

    pub fn new(entry: Entry) -> Self {
        let key = (!entry.pattern.is_any()).then(|| Self::key_of(&entry.text));
        Self { key, entry }
    }

    fn allows(&self, request: &Request<'_>) -> bool {
        (self.key.is_none() || self.key == request.capability.key()) && self.entry.allows(request)
    }
}

impl ModuleEntry {
    /// Adds each probe to its list. Where all is allowed, listing it would bar the rest.
    pub(crate) fn allow_probes(&mut self) {
        let is_confined = self.is_confined();
        let Bounds { lists, .. } = &mut self.bounds;
        for Probe { key, entry } in &self.probes {
            if let Some(key) = key.filter(|key| is_confined || lists.contains_key(key)) {
                let list = lists.entry(key).or_default();
                if list.iter().all(|listed| listed.text != entry.text) {
                    list.push(entry.clone());
                }
            }
        }
    }
}

impl Grant {
    /// Decides a change in a dry run. A program, a connection or an HTTP request passes if the entry of
    /// the holder or of a caller lists it under `probes`. This is no substitute for [`Self::check`].
    pub fn check_dry_run(&self, request: &Request<'_>) -> Result<(), Box<Denial>> {
        use Capability::*;
        let could_be_probe = matches!(request.capability, Change | Shell | Script | Connect | Send);
        let probes_of = |module| {
            self.policy()
                .entry_for(module)
                .map_or(&[][..], |it| &it.probes)
        };
        let others = || self.modules().filter(|it| it.origin != Origin::BuiltIn);
        let mut probes = others().flat_map(probes_of);
        if could_be_probe && probes.any(|it| it.allows(request)) || self.is_private_matter(request)
        {
            return Ok(());
        }
        let rule = "nothing may change under test=True";
        let denial = self.deny(request, Reason::DryRun, rule);
        let Some(module) = others().find(|it| could_be_probe && it.origin.is_python()) else {
            return Err(denial);
        };
        let (listed, wanted) = (probes_of(module).iter(), entry_for(request));
        let line = yaml_list(listed.map(|it| &*it.entry.text).chain([&*wanted]));
        Err(denial.with_remedy(format!(
            "set modules.{}.probes: {line}, if you believe that {} changes nothing that way in a dry run",
            module.name,
            module.title()
        )))
    }
}

/// An item that allows `request`. A program's arguments, such as a query, differ from call to call.
fn entry_for(request: &Request<'_>) -> String {
    match request.object {
        Object::Command(words @ [_, _, _, _, ..]) => {
            format!("{} **", Object::Command(&words[..1]))
        }
        Object::None => "*".into(),
        object => object.to_string(),
    }
}
