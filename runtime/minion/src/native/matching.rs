//! `match`: whether a target means this minion.

use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, Value, merge};

use super::{ALL_GRAINS, ALL_PILLAR, Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "glob(tgt, minion_id=)",
        "Whether a glob matches the id.",
        |caller, args| test(Matcher::Glob, caller, args),
    )
    .needs(&[]),
    native(
        "pcre(tgt, minion_id=)",
        "Whether a regular expression matches the id.",
        |caller, args| test(Matcher::Pcre, caller, args),
    )
    .needs(&[]),
    native(
        "list(tgt, minion_id=)",
        "Whether the id is in a list.",
        |caller, args| test(Matcher::List, caller, args),
    )
    .needs(&[]),
    native(
        "compound(tgt, minion_id=)",
        "Whether a compound target matches.",
        |caller, args| test(Matcher::Compound, caller, args),
    ),
    native(
        "grain(tgt, delimiter=)",
        "Whether key:glob matches a grain.",
        |caller, args| test(Matcher::Grain, caller, args),
    )
    .needs(ALL_GRAINS),
    native(
        "grain_pcre(tgt, delimiter=)",
        "Whether key:regex matches a grain.",
        |caller, args| test(Matcher::GrainPcre, caller, args),
    )
    .needs(ALL_GRAINS),
    native(
        "pillar(tgt, delimiter=)",
        "Whether key:glob matches the pillar.",
        |caller, args| test(Matcher::Pillar, caller, args),
    )
    .needs(ALL_PILLAR),
    native(
        "pillar_pcre(tgt, delimiter=)",
        "Whether key:regex matches the pillar.",
        |caller, args| test(Matcher::PillarPcre, caller, args),
    )
    .needs(ALL_PILLAR),
    native(
        "ipcidr(tgt)",
        "Whether the minion has this address, or one in this network.",
        |caller, args| test(Matcher::Ipcidr, caller, args),
    )
    .needs(ALL_GRAINS),
    native(
        "data(tgt)",
        "Always False: there is no data module, and so no store to match.",
        |caller, args| test(Matcher::Data, caller, args),
    )
    .needs(&[]),
    native(
        "filter_by(lookup, tgt_type=, minion_id=, merge=, merge_lists=, default=)",
        "The entry of a table under the first target that matches.",
        filter_by,
    ),
    native(
        "search_by(lookup, tgt_type=, minion_id=)",
        "The keys of a table under which a target matches.",
        search_by,
    ),
    native(
        "ifelse(*args, tgt_type=, minion_id=, merge=, merge_lists=)",
        "Of targets and values in turn, the value after the first target that matches; or else the last.",
        ifelse,
    ),
];

/// The minion, under the id that the call names.
struct Renamed<'a>(&'a Caller, &'a str);

impl Candidate for Renamed<'_> {
    fn id(&self) -> &str {
        self.1
    }

    fn grains(&self, name: &str) -> Dict {
        self.0.grains(name)
    }

    fn pillar(&self) -> Dict {
        self.0.pillar()
    }

    fn nodegroups(&self) -> Dict {
        self.0.nodegroups()
    }
}

/// As in Salt, a target that is not valid is logged, and matches nothing.
fn matches(matcher: Matcher, target: &Value, caller: &Caller, args: &Args) -> bool {
    let minion = Renamed(caller, &args.text("minion_id", caller.id()));
    let found = matcher.matches(target, &args.text("delimiter", ":"), &minion);
    found
        .inspect_err(|error| tracing::error!("{error}"))
        .unwrap_or(false)
}

/// Whether `target` matches by the argument `tgt_type`, or by the matcher `usual` without one.
fn is_target(target: &Value, usual: &str, caller: &Caller, args: &Args) -> Result<bool> {
    let matcher = args
        .text("tgt_type", usual)
        .trim_end_matches('_')
        .parse()
        .map_err(Error::failed)?;
    Ok(matches(matcher, target, caller, args))
}

fn test(matcher: Matcher, caller: &Caller, args: &Args) -> Result<Value> {
    Ok(matches(matcher, &args.value("tgt"), caller, args).into())
}

/// The value of the first entry that matches, with the argument `merge` merged into it in place.
fn first_match(
    entries: impl IntoIterator<Item = (Value, Value)>,
    caller: &Caller,
    args: &Args,
) -> Result<Option<Value>> {
    for (target, value) in entries {
        if !target
            .as_bool()
            .map_or_else(|| is_target(&target, "compound", caller, args), Ok)?
        {
            continue;
        }
        match (
            &value,
            args.dict("merge")?.filter(|extra| !extra.is_empty()),
        ) {
            (_, None) => {}
            (Value::None, Some(extra)) => return Ok(Some(extra.into())),
            (Value::Dict(base), Some(extra)) => {
                merge::update(base, &extra.deep_copy(), args.flag("merge_lists", false))
            }
            (other, _) => {
                return Err(Error::Failed(format!(
                    "Cannot merge into a {}",
                    other.type_name()
                )));
            }
        }
        return Ok(Some(value));
    }
    Ok(None)
}

fn filter_by(caller: &Caller, args: &Args) -> Result<Value> {
    let table = args.dict("lookup")?.unwrap_or_default();
    let default = || table.get(&args.given("default").unwrap_or_else(|| "default".into()));
    Ok(first_match(table.iter(), caller, args)?
        .or_else(default)
        .into())
}

fn search_by(caller: &Caller, args: &Args) -> Result<Value> {
    let mut keys = Vec::new();
    for (key, targets) in args.dict("lookup")?.unwrap_or_default().iter() {
        for target in targets.one_or_many() {
            if is_target(&target, "compound", caller, args)? {
                keys.push(key.clone());
            }
        }
    }
    Ok(Some(keys).filter(|keys| !keys.is_empty()).into())
}

fn ifelse(caller: &Caller, args: &Args) -> Result<Value> {
    let given = args.items("args");
    let (pairs, [default]) = given.as_chunks::<2>() else {
        return Err(Error::Arguments(
            "The ifelse function must have an odd number of arguments!".into(),
        ));
    };
    Ok(
        first_match(pairs.iter().cloned().map(Into::into), caller, args)?
            .unwrap_or_else(|| default.clone()),
    )
}
