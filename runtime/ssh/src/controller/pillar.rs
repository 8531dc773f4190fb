//! Rendering a target's pillar, which takes little on that target's word.

use std::collections::BTreeSet;
use std::thread;

use saltern_minion::{Minion, Stranger};
use saltern_value::{Dict, Value, dict, merge};

use crate::Host;

/// That of a main thread, which the limits on Jinja assume.
const STACK: usize = 8 << 20;

/// What would let a grain add to the YAML, or to the command, that a template puts it in.
const SYNTAX: &str = "`$;|&<>'\"\\{}\u{2028}\u{2029}";

/// Who is asking for a pillar, by the controller's own knowledge.
pub(super) struct Asker<'a> {
    pub(super) host: &'a Host,
    /// The options that its minion was given.
    pub(super) options: &'a Dict,
    /// The named arguments of its job.
    pub(super) kwargs: &'a Dict,
    /// The grains that only the roster can give.
    pub(super) labels: &'a BTreeSet<String>,
}

impl Asker<'_> {
    /// The grains in the `load` of its question, made harmless, under those of the roster.
    pub(super) fn grains(&self, load: &Value) -> Dict {
        let claimed = load.get("grains").map(|it| disarm(&it));
        let grains = claimed.and_then(Value::into_dict).unwrap_or_default();
        let given = self.options.get("grains").and_then(Value::into_dict);
        grains.update(&given.unwrap_or_default().deep_copy());
        grains.insert("id", &self.host.id);
        grains
    }

    /// Those for its pillar's templates, unless it claims what the roster gives to others.
    fn grains_to_render(&self, load: &Value) -> Result<Dict, String> {
        let grains = self.grains(load);
        let names = |map: &Dict| BTreeSet::from_iter(map.keys().map(|it| it.to_string()));
        let given = self.options.get("grains").and_then(Value::into_dict);
        let claimed = &names(&grains) - &names(&given.unwrap_or_default());
        if let Some(name) = claimed.intersection(self.labels).next() {
            return Err(format!(
                "This target gets no pillar: it reports the grain {name}, which the roster sets for others. \
                 Set it in this target's entry too, or remove it from the target"
            ));
        }
        // `cmd` runs this program, and does so here.
        if let Some(shell) = grains.get("shell") {
            let is_bash = shell.to_str().ends_with("/bash");
            grains.insert("shell", if is_bash { "/bin/bash" } else { "/bin/sh" });
        }
        Ok(grains)
    }

    /// Its pillar, and the secrets in that.
    pub(super) fn render(
        &self,
        minion: &Minion,
        load: &Value,
    ) -> Result<(Dict, Vec<Value>), String> {
        let overrides = load.get("pillar_override").and_then(Value::into_dict);
        let overrides = overrides.filter(|it| !it.is_empty());
        // Templates see only what the operator has given. A state's own are laid over their result.
        let is_operators = overrides.clone().map(Value::from) == self.kwargs.get("pillar");
        let stranger = Stranger {
            id: self.host.id.clone(),
            grains: self.grains_to_render(load)?,
            options: self.environments(load)?,
            overrides: overrides.clone().filter(|_| is_operators),
        };
        let rendered = thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(STACK);
            let renderer = builder.spawn_scoped(scope, || minion.pillar_for(stranger));
            renderer.ok()?.join().ok()
        });
        let rendered = rendered.ok_or("The controller could not render the pillar")?;
        let (pillar, secrets) = rendered.map_err(|error| error.to_string())?;
        if let Some(overrides) = overrides.filter(|_| !is_operators) {
            let merges_lists = minion.config().get("pillar_merge_lists");
            merge::update(
                &pillar,
                &overrides,
                merges_lists.is_some_and(|it| it.is_true()),
            );
        }
        Ok((pillar, secrets))
    }

    /// The `saltenv` and `pillarenv` that it asks for. Where the operator has given it a `pillarenv`, only
    /// the operator's job can name another.
    fn environments(&self, load: &Value) -> Result<Dict, String> {
        let named = |within: &Value, key| {
            within
                .get(key)
                .filter(Value::is_true)
                .map(|it| it.to_string())
        };
        let [saltenv, pillarenv] = ["saltenv", "pillarenv"].map(|key| named(load, key));
        let is_odd = |name: &&String| disarm_text(name) != **name || name.starts_with(['.', '/']);
        if let Some(name) = saltenv.iter().chain(&pillarenv).find(is_odd) {
            return Err(format!("{name:?} is not the name of an environment"));
        }
        let [own, jobs] =
            [self.options, self.kwargs].map(|it| named(&it.clone().into(), "pillarenv"));
        if let Some(own) = own
            && !(pillarenv.iter()).any(|asked| *asked == own || Some(asked) == jobs.as_ref())
        {
            return Err(format!(
                "This target's pillarenv is {own}, unless its job names another"
            ));
        }
        Ok(dict! { "saltenv" => saltenv, "pillarenv" => pillarenv })
    }
}

/// `value` with [`disarm_text`] done to each of its texts. Its depth is bounded by the wire.
fn disarm(value: &Value) -> Value {
    match value {
        Value::Str(text) => disarm_text(text).into(),
        Value::Bytes(bytes) => disarm_text(&String::from_utf8_lossy(bytes)).into(),
        Value::Tuple(items) => Value::Tuple(items.iter().map(disarm).collect()),
        Value::List(items) => items.iter().map(|it| disarm(&it)).collect(),
        Value::Dict(entries) => {
            let entries = entries.iter().map(|(key, it)| (disarm(&key), disarm(&it)));
            entries.collect::<Dict>().into()
        }
        other => other.clone(),
    }
}

fn disarm_text(text: &str) -> String {
    let is_syntax = |c: char| c.is_control() || SYNTAX.contains(c);
    let plain = text.replace(is_syntax, "_").replace("..", "__");
    // `config.get` would look that up among the controller's secrets.
    plain.replace("sdb://", "sdb_//")
}
