//! Any text, as a compound target, which leads to every other kind.
#![no_main]

use saltern_states::{Candidate, Matcher};
use saltern_value::{Dict, dict};

struct Web;

impl Candidate for Web {
    fn id(&self) -> &str {
        "web01"
    }

    fn grains(&self, _: &str) -> Dict {
        dict! { "os" => "Debian", "a" => dict! { "b" => 1 } }
    }

    fn pillar(&self) -> Dict {
        self.grains("")
    }

    fn nodegroups(&self) -> Dict {
        dict! { "a" => "web* or N@b", "b" => "N@a" }
    }
}

libfuzzer_sys::fuzz_target!(|target: &str| {
    let _ = Matcher::Compound.matches(&target.into(), ":", &Web);
});
