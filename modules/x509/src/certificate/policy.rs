//! Signing policies: named sets of arguments that override those of a call.

use saltern_sdk::{
    Arg, Entries, Map, Needs, Result, ResultExt, Value, ValueExt, context, function, needs,
};

use super::remote::{self, ASK};
use crate::fields;
use crate::objects::Rdn;

const KEY: &str = "x509_signing_policies";

/// An argument that a policy may fix, and those by which a call would get around it.
const RIVALS: [(&str, &[&str]); 2] = [
    ("days_valid", &["not_before", "not_after"]),
    ("public_key", &["private_key"]),
];

/// What it takes to find the call's signing policy.
pub const FIND: Needs = needs!(
    pillar("x509_signing_policies:{signing_policy}"),
    option("x509_signing_policies:{signing_policy}"),
    grain("x509_signing_policies:{signing_policy}"),
);

/// What it takes to sign under it.
pub const SIGN: Needs = needs!(
    FIND,
    use_key("{signing_policy|policy:signing_private_key}"),
    read("{signing_policy|policy:signing_cert}"),
    write("{signing_policy|policy:copypath}/*.crt"),
);

/// This minion's policy of that name, from pillar or else the configuration. It is empty if there is none.
pub fn local(name: &str) -> Result<Map> {
    // A colon would lead into a policy, past its `minions`, and make a policy of a secret in it.
    if name.contains(':') {
        return Ok(Map::new());
    }
    let key = format!("{KEY}:{name}");
    let policy = match context::pillar(&key)?.filter(Value::is_true) {
        None => context::config(&key)?,
        found => found,
    };
    let entries = Entries::from_value(policy.unwrap_or_default()).context(&key)?;
    Ok(fields::respell(entries.0.into_iter().collect()))
}

/// Lays `policy` over the arguments of a call.
pub fn impose(mut policy: Map, mut kwargs: Map) -> Map {
    policy.shift_remove("minions");
    for (fixed, rivals) in RIVALS {
        if policy.get(fixed).is_some_and(|value| !value.is_null()) {
            kwargs.retain(|name, _| !rivals.contains(&name.as_str()));
        }
    }
    // A `subject` would override the attributes that the policy fixes.
    if policy.keys().any(|key| fields::is_attribute(key)) {
        kwargs.shift_remove("subject");
    }
    match (policy.get_mut("subject"), kwargs.shift_remove("subject")) {
        (Some(Value::Array(fixed)), Some(Value::Array(asked))) => {
            let parse = |part: &Value| Rdn::parse(&part.to_text()).ok();
            let taken: Vec<_> = fixed.iter().filter_map(parse).collect();
            let repeats = |part: Rdn| taken.iter().any(|fixed| part.rivals(fixed));
            fixed.extend(
                asked
                    .into_iter()
                    .filter(|part| !parse(part).is_some_and(repeats)),
            );
        }
        (Some(Value::Object(fixed)), Some(Value::Object(asked))) => {
            *fixed = fields::respell(asked)
                .into_iter()
                .chain(fields::respell(fixed.clone()))
                .collect();
        }
        (None, Some(asked)) => _ = kwargs.insert("subject".into(), asked),
        _ => {}
    }
    kwargs.extend(policy);
    kwargs
}

/// Returns a signing policy, or an empty map if there is none of that name.
#[function(needs(FIND, ASK))]
pub fn get_signing_policy(
    /// The policy's name.
    signing_policy: Option<String>,
    /// Ask this minion for it. The answer has the CA's certificate as PEM, and no private key.
    ca_server: Option<String>,
) -> Result<Map> {
    match (signing_policy, ca_server) {
        (Some(name), Some(server)) => remote::policy(&server, &name),
        (Some(name), None) => local(&name),
        (None, _) => Ok(Map::new()),
    }
}

#[cfg(test)]
mod tests {
    use saltern_sdk::json;

    use super::*;

    fn imposed(policy: Value, kwargs: Value) -> Value {
        impose(
            Map::from_value(policy).unwrap(),
            Map::from_value(kwargs).unwrap(),
        )
        .into()
    }

    #[test]
    fn a_part_of_a_policy_is_no_policy() {
        let part = local("web:signing_private_key_passphrase");
        assert!(part.unwrap().is_empty());
    }

    #[test]
    fn a_request_cannot_outlive_a_policy_or_change_its_key() {
        let dates =
            json!({"not_before": "2001-01-01 00:00:00", "not_after": "2090-01-01 00:00:00"});
        for (policy, asked) in [
            (json!({"days_valid": 10}), dates.clone()),
            (
                json!({"days_valid": 10, "not_after": "2030-01-01 00:00:00"}),
                dates.clone(),
            ),
            (json!({"public_key": "/a"}), json!({"private_key": "/b"})),
        ] {
            assert_eq!(imposed(policy.clone(), asked), policy);
        }
        assert_eq!(imposed(json!({"minions": "*"}), dates.clone()), dates);
    }

    #[test]
    fn a_request_cannot_repeat_an_attribute_of_a_listed_subject() {
        let asked = json!({"subject": ["DC=b", "CN=b", "L=b+O=b", "2.5.4.3=b", "OU=b"]});
        assert_eq!(
            imposed(json!({"subject": ["DC=a", "O=a", "CN=a"]}), asked),
            json!({"subject": ["DC=a", "O=a", "CN=a", "DC=b", "OU=b"]})
        );
    }

    #[test]
    fn a_request_cannot_undo_the_subject_that_a_policy_fixes() {
        assert_eq!(
            imposed(json!({"O": "a"}), json!({"subject": "O=b", "O": "c"})),
            json!({"O": "a"})
        );
        assert_eq!(
            imposed(json!({"subject": "O=a"}), json!({"subject": ["O=b"]})),
            json!({"subject": "O=a"})
        );
        assert_eq!(
            imposed(json!({"subject": ["O=a"]}), json!({"subject": ["CN=b"]})),
            json!({"subject": ["O=a", "CN=b"]})
        );
        let asked = json!({"subject": {"CN": "b", "organizationName": "b"}});
        assert_eq!(
            imposed(json!({"subject": {"O": "a"}}), asked),
            json!({"subject": {"CN": "b", "O": "a"}})
        );
        assert_eq!(
            imposed(json!({"minions": "*"}), json!({"subject": "O=b"})),
            json!({"subject": "O=b"})
        );
    }
}
