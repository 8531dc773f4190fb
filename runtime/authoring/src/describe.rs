//! A module's permissions in plain words. Every text here is a stranger's, and is kept to its line.

use std::fmt;
use std::path::Path;

use saltern_policy::{Ask, Capability, Function, FunctionKind, HostArgument, Manifest};

/// What each function of a module may touch. It prints as a list.
#[derive(Clone, Debug)]
pub struct Permissions {
    functions: Vec<(String, Vec<Permission>)>,
    /// Whether the module as a whole may both read all of the pillar and reach a server.
    may_leak_secrets: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Permission {
    words: String,
    root_reason: Option<&'static str>,
    is_whole_pillar: bool,
}

impl Permissions {
    /// Those of a manifest. `own` are the folders that the minion obeys, besides Salt's usual ones.
    pub fn of(manifest: &Manifest, own: &[&Path]) -> Self {
        let describe = |function: &Function| {
            let permission = |ask: Ask| Permission {
                words: words(function, &ask),
                root_reason: ask.root_reason(own),
                is_whole_pillar: ask.is_whole_pillar(),
            };
            let plain = |words| Permission {
                words,
                root_reason: None,
                is_whole_pillar: false,
            };
            let learn = |key: &str| format!("learn the setting {}", one_line(key));
            let hand_over =
                |it: HostArgument| format!("have the host take {} for {}", it.name(), it.purpose());
            let lent = function.host_arguments().filter(|it| it.lends_authority());
            let settings = (function.settings().into_iter().map(learn))
                .chain(lent.map(hand_over))
                .map(plain);
            (
                title(function),
                function.asks().map(permission).chain(settings).collect(),
            )
        };
        let asks = || manifest.functions.iter().flat_map(Function::asks);
        Self {
            functions: manifest.functions.iter().map(describe).collect(),
            may_leak_secrets: asks().any(|it| it.is_whole_pillar())
                && asks().any(|it| reaches_a_server(&it)),
        }
    }

    /// Those that `earlier` did not have.
    #[must_use]
    pub fn beyond(mut self, earlier: &Self) -> Self {
        for (function, list) in &mut self.functions {
            if let Some((_, old)) = earlier.functions.iter().find(|(old, _)| *old == *function) {
                list.retain(|permission| !old.contains(permission));
            }
        }
        self.functions.retain(|(_, list)| !list.is_empty());
        self
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// Whether any is known to amount to root.
    pub fn amount_to_root(&self) -> bool {
        self.all()
            .any(|permission| permission.root_reason.is_some())
    }

    fn all(&self) -> impl Iterator<Item = &Permission> {
        self.functions.iter().flat_map(|(_, list)| list)
    }
}

impl fmt::Display for Permissions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (function, list) in &self.functions {
            let verb = if list.is_empty() {
                "touches nothing"
            } else {
                "may"
            };
            writeln!(out, "  {function} {verb}")?;
            for Permission {
                words,
                root_reason,
                is_whole_pillar,
            } in list
            {
                match root_reason {
                    Some(reason) => writeln!(out, "    ! {words} (ROOT: {reason})")?,
                    None if *is_whole_pillar => writeln!(
                        out,
                        "    ! {words} (SECRETS: that can be all of the pillar)"
                    )?,
                    None => writeln!(out, "    - {words}")?,
                }
            }
        }
        if self.all().any(|permission| permission.words.contains('{')) {
            writeln!(
                out,
                "\nA word in braces stands for that argument of each call; with $, for that setting."
            )?;
        }
        if self.may_leak_secrets {
            writeln!(
                out,
                "\n! It may read all of the pillar and use the network, so it could send your secrets away."
            )?;
        }
        // Last, where no length of manifest can push it off the screen.
        if self.amount_to_root() {
            writeln!(
                out,
                "\nThis amounts to root: trust the module as you would a program that root runs."
            )?;
        }
        Ok(())
    }
}

fn reaches_a_server(ask: &Ask) -> bool {
    match ask.capability {
        Capability::Source => !ask.object.starts_with("salt://"),
        Capability::Send | Capability::Connect | Capability::Consult => true,
        _ => false,
    }
}

/// A module's name and version.
pub fn release(manifest: &Manifest) -> String {
    format!("{} {}", manifest.name, one_line(&manifest.version))
}

/// Its name, its version and the first line of its description.
pub fn heading(manifest: &Manifest) -> String {
    match manifest.doc.lines().next() {
        Some(summary) => format!("{}: {}", release(manifest), one_line(summary)),
        None => release(manifest),
    }
}

pub(crate) fn title(function: &Function) -> String {
    match function.kind {
        FunctionKind::State => format!("state {}", function.name),
        FunctionKind::Execution => format!("function {}", function.name),
        FunctionKind::Beacon => format!("beacon {}", function.name),
    }
}

pub(crate) fn words(function: &Function, ask: &Ask) -> String {
    let mut words = format!("{} {}", ask.capability.verb(), ask.object)
        .trim_end()
        .to_owned();
    let condition = ask
        .when
        .as_deref()
        .map(|name| match name.strip_prefix('!') {
            Some(name) => ("unless", name),
            None => ("if", name),
        });
    if let Some((word, argument)) = condition {
        words += &format!(", {word} {argument} is set");
    }
    // A default is the module's choice, and not the caller's.
    for param in &function.params {
        if let Some(default) = param.default.as_ref().filter(|it| !it.is_null())
            && (ask.arguments.contains(&param.name)
                || condition.is_some_and(|(_, name)| name == param.name))
        {
            words += &format!(" ({} is {default} by default)", param.name);
        }
    }
    one_line(&words)
}

/// Escapes whatever would not show as itself: line ends, terminal codes, marks of direction.
pub fn one_line(text: &str) -> String {
    let shown = |c: char| match c {
        '\'' | '"' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_manifest_forges_no_line_and_hides_no_default() {
        let json = json!({"format": 1, "name": "m", "version": "1\n\u{1b}[8m", "functions": [{
            "name": "m.f", "kind": "state", "params": [{"name": "log", "default": "/etc/shadow"}],
            "needs": [{"can": "write", "on": ["{log}", "/srv/a\n\u{202e}b"]}]}]});
        let manifest = Manifest::parse(json.to_string().as_bytes()).unwrap();
        assert_eq!(heading(&manifest), r"m 1\n\u{1b}[8m");
        let text = Permissions::of(&manifest, &[]).to_string();
        assert!(
            text.contains(r#"! write {log} (log is "/etc/shadow" by default) (ROOT"#),
            "{text}"
        );
        assert!(text.contains(r"- write /srv/a\n\u{202e}b"), "{text}");
    }

    #[test]
    fn the_whole_pillar_and_the_network_are_marked_together() {
        let is_marked = |key: &str, url: &str| {
            let function = |name: &str, can: &str, on: &str| json!({"name": name, "kind": "execution", "needs": [{"can": can, "on": [on]}]});
            let functions = [
                function("m.a", "pillar", key),
                function("m.b", "source", url),
            ];
            let json = json!({"format": 1, "name": "m", "version": "1", "functions": functions});
            let manifest = Manifest::parse(json.to_string().as_bytes()).unwrap();
            Permissions::of(&manifest, &[])
                .to_string()
                .contains("send your secrets away")
        };
        assert!(is_marked("*", "https://shop.invalid/**"));
        assert!(!is_marked("shop", "https://shop.invalid/**") && !is_marked("*", "salt://shop/**"));
    }
}
