//! What the policy asks of a folder that a bounded call mounts over, or shows at a second path.

use std::path::Path;

use crate::bounds::{Key, Section};
use crate::capability::Kind;
use crate::paths::bytes;
use crate::pattern::Pattern;
use crate::{Capability, Denial, Grant, Hidden, Reason, Request};

impl Grant {
    /// Refuses a mount that involves `folder`, unless the call may write all that could ever lie in it,
    /// and none of that is `hidden` from it.
    pub fn check_whole(&self, folder: &Path, hidden: &Hidden) -> Result<(), Box<Denial>> {
        let request = Request::path(Capability::Mount, folder);
        let covers =
            |pattern: &Pattern| pattern.subtree && pattern.matches(Kind::Path, bytes(folder));
        let writes_all = |section: &Section<'_>| {
            section.is_unbounded(Key::Write) || section.paths(Key::Write).any(covers)
        };
        let shown = folder.display();
        if let Some(section) = self.sections().find(|section| !writes_all(section)) {
            let rule = format!("{} may not write all of {shown}", section.subject());
            let remedy = format!("add {shown}/** to {}", section.path_of("write"));
            return Err(self
                .deny(&request, Reason::Bounds, rule)
                .with_remedy(remedy));
        }
        if (hidden.0.iter()).any(|claim| claim.pattern.lies_below(bytes(folder))) {
            let rule = "what lies in it belongs to the minion or to another tenant";
            return Err(self.deny(&request, Reason::Protected, rule));
        }
        Ok(())
    }

    /// Refuses a bind mount at `folder` to a call that may write where the mode rules go by the path.
    /// Either of the two folders could be moved there later, and be changed through the other.
    pub fn check_unruled(&self, folder: &Path, private: &[&Path]) -> Result<(), Box<Denial>> {
        let fixed = || private.iter().copied().chain([Path::new("/etc")]);
        let ruled = |written: &Pattern| {
            let mut listed = self.policy().rules.iter().flat_map(|rule| &rule.paths);
            let listed = listed.find(|entry| self.rule_meets(entry, written));
            let mut fixed = fixed().map(|path| path.to_string_lossy().into_owned());
            (listed.map(|entry| entry.text.clone()))
                .or_else(|| fixed.find(|path| written.meets(&Pattern::new(Kind::Path, path))))
        };
        // A tenant or a module is held to its own list, however wide the minion's is.
        let bounded = self.sections().filter(|it| !it.is_unbounded(Key::Write));
        let mut own = bounded.filter(|it| !it.is_open() || !self.is_confined());
        let Some(path) = own.find_map(|it| it.paths(Key::Write).find_map(ruled)) else {
            return Ok(());
        };
        let rule = format!("a bind mount could get around the mode rules for {path}");
        Err(self.deny(
            &Request::path(Capability::Mount, folder),
            Reason::Rule,
            rule,
        ))
    }
}
