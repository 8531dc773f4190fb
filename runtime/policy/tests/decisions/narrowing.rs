//! Whatever the manifests and the policy say, a call never has more than its caller.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_policy::Origin;
use serde_json::json;

use crate::{ask, author, call};

const PATTERN: &str = r"(/[ab*]){1,2}(/\*\*)?|/\*\*";
const CAPABILITY: &str = "stat|read|write|read-key|use-key|link";

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn narrowing_never_widens(
        bounds in [PATTERN, PATTERN, PATTERN],
        calls in prop::collection::vec((any::<bool>(), prop::collection::vec((CAPABILITY, PATTERN), 0..5)), 1..4),
        requests in prop::collection::vec((CAPABILITY, r"(/(a|b|\.\.)){1,3}"), 20),
    ) {
        let [minion, tenant, module] = bounds;
        let text = format!(
            "write: ['{minion}']\ntenants: {{shop: {{write: ['{tenant}']}}}}\nmodules: {{demo: {{digest: 'DIGEST', write: ['{module}']}}}}"
        );
        let mut chain = vec![author("{}", None), author(&text, None), author(&text, Some("shop"))];
        for (built_in, needs) in calls {
            let origin = if built_in { Origin::BuiltIn } else { Origin::ThirdParty { signer: None } };
            let needs: Vec<_> = needs.iter().map(|(can, on)| json!({"can": can, "on": [on]})).collect();
            chain.push(call(&chain[chain.len() - 1], origin, json!(needs), "{}"));
        }
        for (can, path) in requests {
            let allowed: Vec<_> = chain.iter().map(|grant| ask(grant, &format!("{can} {path}")).is_ok()).collect();
            prop_assert!(allowed.is_sorted_by(|wider, narrower| wider >= narrower), "{can} {path}: {allowed:?}");
        }
    }
}
