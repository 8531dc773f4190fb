//! The authority of one call, and the one check.

mod links;
mod rule_paths;
mod temporary;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use saltern_value::Dict;

use self::rule_paths::RulePaths;
pub use self::temporary::PRIVATE_PREFIX;
use crate::bounds::{Bounds, Holder, Key, Section};
use crate::lookups::Screened;
use crate::needs::Needs;
use crate::pattern::Pattern;
use crate::policy::ModuleEntry;
use crate::{
    Capability, Denial, Function, Limits, Lookups, Module, Origin, Policy, Reason, Request, Tenant,
};

/// How many of a call's objects a denial lists.
const LISTED: usize = 6;

/// A tenant that the policy does not have.
#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no tenant {0:?}: add it under tenants in the policy")]
pub struct UnknownTenant(pub String);

/// What one call may do. Cloning is cheap.
///
/// A grant is a chain. It starts with the job's bounds, and each call adds its function's needs and its
/// module's bounds. Each of those is a frame. A request must pass every frame, so a longer chain never allows more.
#[derive(Clone, Debug)]
pub struct Grant {
    job: Arc<Job>,
    call: Option<Arc<Frame>>,
    /// Whether the last frame's manifest has been asked already.
    vouched: bool,
    /// The private temporary folders of its holder and of that one's callers.
    temporary: Vec<Arc<Path>>,
}

type Rerouted = OnceLock<Vec<(Key, Pattern)>>;

#[derive(Debug)]
struct Job {
    policy: Arc<Policy>,
    tenant: Option<String>,
    minion_paths: Rerouted,
    tenant_paths: Rerouted,
    proxy_paths: Rerouted,
    /// For each of [`Policy::delegated`], where links lead its `write` list.
    delegated_paths: Mutex<Vec<Vec<Pattern>>>,
    rule_paths: Mutex<RulePaths>,
}

#[derive(Debug)]
struct Frame {
    module: Arc<Module>,
    function: String,
    needs: Needs,
    paths: Rerouted,
    caller: Option<Arc<Frame>>,
}

impl Grant {
    /// The authority of whoever wrote the job's states: only the bounds of the minion and of `tenant`.
    pub fn author(policy: Arc<Policy>, tenant: Option<&str>) -> Result<Self, UnknownTenant> {
        let tenant = tenant.map(str::to_owned);
        if let Some(name) = tenant.as_ref().filter(|name| policy.tenant(name).is_none()) {
            return Err(UnknownTenant(name.clone()));
        }
        let job = Job {
            policy,
            tenant,
            minion_paths: Rerouted::new(),
            tenant_paths: Rerouted::new(),
            proxy_paths: Rerouted::new(),
            delegated_paths: Mutex::default(),
            rule_paths: Mutex::default(),
        };
        Ok(Self {
            job: Arc::new(job),
            call: None,
            vouched: false,
            temporary: Vec::new(),
        })
    }

    /// The grant for a call that this grant's holder makes. `values` come from
    /// [`Function::match_arguments`]. Whether the call may be made at all is a request of its own.
    pub fn narrow(
        &self,
        module: Arc<Module>,
        function: &Function,
        values: &Dict,
        lookups: &dyn Lookups,
    ) -> Self {
        if module.origin.is_python() {
            return self.extended(module, &function.name, Needs::unstated());
        }
        let may_read = |key: &str| {
            let request = Request::name(Capability::Pillar, key);
            let lists = |entry: &ModuleEntry| {
                entry
                    .bounds
                    .list(Key::Pillar)
                    .iter()
                    .any(|it| it.allows(&request))
            };
            module.origin == Origin::BuiltIn || self.policy().entry_for(&module).is_some_and(lists)
        };
        let needs = Needs::bind(
            function,
            values,
            &Screened {
                lookups,
                may_read: &may_read,
            },
        );
        self.extended(module, &function.name, needs)
    }

    pub(crate) fn extended(&self, module: Arc<Module>, function: &str, needs: Needs) -> Self {
        let frame = Frame {
            module,
            function: function.to_owned(),
            needs,
            paths: Rerouted::new(),
            caller: self.call.clone(),
        };
        Self {
            job: self.job.clone(),
            call: Some(Arc::new(frame)),
            vouched: false,
            temporary: self.temporary.clone(),
        }
    }

    /// The same grant without its own manifest, for the host's part in something that the manifest has
    /// allowed: opening the file behind a local `source`. The policy and the callers still decide.
    pub fn vouched(&self) -> Self {
        Self {
            vouched: true,
            ..self.clone()
        }
    }

    /// Tells it that the host has rendered the argument `text` for the author. If the manifest lets the
    /// call run `text` in a shell, it may now run `rendered`.
    pub fn note_rendered(&self, text: &str, rendered: &str) {
        if let Some(frame) = &self.call {
            frame.needs.note_rendered(text, rendered);
        }
    }

    /// The third-party modules among its holder and that one's callers.
    pub fn third_parties(&self) -> impl Iterator<Item = &Arc<Module>> {
        let modules = self.frames().map(|frame| &frame.module);
        modules.filter(|module| module.origin.is_third_party())
    }

    /// Its holder and that one's callers, the innermost first.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.frames().map(|frame| &*frame.module)
    }

    /// Whether both allow the same in every call: they are chains of the same Python files and libraries
    /// in one job. A manifest is bound to one call's arguments, so a chain with one is like no other.
    pub fn is_same_authority(&self, other: &Self) -> bool {
        // A trusted file that has no entry changes nothing of its caller's authority.
        let counts =
            |it: &&Module| it.origin != Origin::Tree || self.policy().entry_for(it).is_some();
        Arc::ptr_eq(&self.job, &other.job)
            && self.modules().all(|module| module.origin.is_python())
            && (self.modules().filter(counts)).eq(other.modules().filter(counts))
    }

    /// The author's grant for the same job.
    pub fn to_author(&self) -> Self {
        Self {
            job: self.job.clone(),
            call: None,
            vouched: false,
            temporary: Vec::new(),
        }
    }

    /// The policy that it was made under.
    pub fn policy(&self) -> &Policy {
        &self.job.policy
    }

    /// The job's tenant and its name.
    pub fn tenant(&self) -> Option<(&str, &Tenant)> {
        let name = self.job.tenant.as_deref()?;
        let tenant = self
            .policy()
            .tenant(name)
            .expect("the tenant was found when the grant was made");
        Some((name, tenant))
    }

    /// Whether no module holds it, so that it is the authority of whoever wrote the job's states.
    pub fn is_author(&self) -> bool {
        self.call.is_none()
    }

    /// Whether a third-party module holds it.
    pub fn is_third_party(&self) -> bool {
        self.module().is_some_and(|it| it.origin.is_third_party())
    }

    /// Whether a third-party module holds it, or is among its callers.
    pub fn serves_third_party(&self) -> bool {
        self.third_parties().next().is_some()
    }

    /// Whether the manifest of the function that holds it has a need for `capability`, on anything.
    pub fn asks_for(&self, capability: Capability) -> bool {
        (self.call.as_ref()).is_some_and(|frame| !frame.needs.describe(capability).is_empty())
    }

    /// Whether the manifest of its holder, or of a caller, asks to change `path`.
    pub fn is_meant_to_change(&self, path: &std::path::Path) -> bool {
        let requests = [Capability::Write, Capability::Link].map(|it| Request::path(it, path));
        (self.frames()).any(|frame| requests.iter().any(|request| frame.needs.name(request)))
    }

    /// Whether it is the minion's own authority: that of no tenant and no module.
    pub fn is_minions_own(&self) -> bool {
        self.is_author() && self.job.tenant.is_none()
    }

    /// The module that holds it, or `None` for the author.
    pub fn module(&self) -> Option<&Arc<Module>> {
        self.call.as_ref().map(|frame| &frame.module)
    }

    /// What the call may use: its module's limits or else the policy's, within the tenant's.
    pub fn limits(&self) -> Limits {
        fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).min()
        }
        let own = self
            .module()
            .and_then(|module| self.policy().entry_for(module));
        let own = own.map(|entry| entry.limits).unwrap_or_default();
        let usual = self.policy().limits;
        let tenant = self
            .tenant()
            .map(|(_, tenant)| tenant.limits)
            .unwrap_or_default();
        Limits {
            memory: least(own.memory.or(usual.memory), tenant.memory),
            time: least(own.time.or(usual.time), tenant.time),
            wait: least(own.wait.or(usual.wait), tenant.wait),
            disk: least(own.disk.or(usual.disk), tenant.disk),
            ..tenant
        }
    }

    /// Decides a request. Every manifest is asked before any bounds, so a denial that `enforce: false`
    /// may waive never hides one that it may not.
    pub fn check(&self, request: &Request<'_>) -> Result<(), Box<Denial>> {
        self.check_manifests(request)?;
        self.check_bounds(request)
    }

    /// Decides a request by the manifests alone. This is no substitute for [`Self::check`].
    pub fn check_manifests(&self, request: &Request<'_>) -> Result<(), Box<Denial>> {
        let Some((depth, frame)) = self
            .frames()
            .enumerate()
            .skip(usize::from(self.vouched))
            // As for a state's author, a manifest that it calls upon can vouch for a probe.
            .filter(|(depth, frame)| *depth == 0 || !frame.module.origin.is_under_trust())
            .find(|(_, frame)| !frame.needs.allow(request))
            .filter(|_| !self.is_private_matter(request))
        else {
            return Ok(());
        };
        let whose = match depth {
            0 => format!("the manifest of {}", frame.function),
            _ => format!("the manifest of its caller, {},", frame.function),
        };
        let mut objects = frame.needs.describe(request.capability);
        if objects.len() > LISTED {
            let more = objects.split_off(LISTED).len();
            objects.push(format!("{more} more"));
        }
        let rule = match objects.as_slice() {
            [] => format!(
                "{whose} gives this call no {} capability",
                request.capability
            ),
            _ => format!("{whose} limits this call to {}", objects.join(", ")),
        };
        let remedy = format!(
            "the module must declare that it needs {} there: no policy line widens a manifest",
            request.capability
        );
        Err(self
            .deny(request, Reason::Manifest, rule)
            .with_remedy(remedy))
    }

    /// Decides a request by the policy alone, for a step that the host takes on the call's behalf.
    pub fn check_bounds(&self, request: &Request<'_>) -> Result<(), Box<Denial>> {
        if self.is_private_matter(request) {
            return Ok(());
        }
        self.check_temporary(request)?;
        let Some(section) = self.sections().find(|section| !section.allows(request)) else {
            return Ok(());
        };
        let (mut rule, mut remedy) = section.explain(request);
        if let Holder::ThirdParty(module) = section.holder {
            let Module { name, digest, .. } = module;
            let is_named = self.policy().entry_for(module).is_some();
            if !is_named {
                let title = module.title();
                rule = format!("the policy does not name {title} by its digest or its signer");
            }
            remedy = match (is_named, module.origin.is_library()) {
                (true, false) => remedy,
                (true, true) => format!(
                    "{remedy}, or set trust: [{name}], which gives the library its caller's authority"
                ),
                (false, true) => format!("install it with `saltern library install`, and {remedy}"),
                (false, false) => format!("set modules.{name}.digest: {digest} and {remedy}"),
            };
            if !is_named && module.could_be_trusted() {
                remedy = format!(
                    "set trust: [tree], which gives the minion's own Python the authority of its states. \
                     For this file alone, {remedy}"
                );
            }
        }
        Err(self.deny(request, Reason::Bounds, rule).with_remedy(remedy))
    }

    /// Whether any part of the policy limits this capability for this call.
    pub fn is_bounded(&self, capability: Capability) -> bool {
        capability
            .key()
            .is_some_and(|key| self.sections().any(|section| !section.is_unbounded(key)))
    }

    /// Whether a tenant or a third-party module holds it, or is among its callers.
    pub fn is_confined(&self) -> bool {
        self.sections().any(|section| !section.is_open())
    }

    /// Refuses `function`, which acts for the whole minion, to a holder that has less. What it scheduled,
    /// for one, would run with all of the minion's authority. A built-in or trusted module that an
    /// entry bounds may call it if that entry has `functions`, which then decides.
    pub fn check_operator(&self, function: &str) -> Result<(), Box<Denial>> {
        let request = Request::name(Capability::Call, function);
        if self.is_confined() {
            let rule = "it acts for the whole minion, so no tenant or third-party module calls it";
            return Err(self.deny(&request, Reason::Protected, rule));
        }
        let would_escape = |section: &Section<'_>| {
            matches!(section.holder, Holder::BuiltIn(_))
                && !section.bounds.lists.is_empty()
                && section.is_unbounded(Key::Functions)
        };
        let Some(section) = self.sections().find(would_escape) else {
            return Ok(());
        };
        let (subject, key) = (section.subject(), section.path_of("functions"));
        let rule = format!("it acts for the whole minion, and {subject} has bounds of its own");
        let denial = self.deny(&request, Reason::Bounds, rule);
        Err(denial.with_remedy(format!("list it under {key}, with all else that it calls")))
    }

    /// A denial of `request` in the name of this grant's holder.
    pub fn deny(
        &self,
        request: &Request<'_>,
        reason: Reason,
        rule: impl Into<String>,
    ) -> Box<Denial> {
        Box::new(Denial {
            module: self.module().map(|module| module.name.clone()),
            is_library: self.module().is_some_and(|it| it.origin.is_library()),
            capability: request.capability,
            object: request.object.to_string(),
            verb: request.verb,
            reason,
            rule: rule.into(),
            remedy: None,
        })
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.call.as_deref(), |frame| frame.caller.as_deref())
    }

    /// Every part of the policy that bounds this grant, the narrowest first.
    pub(crate) fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        self.holders().map(|(holder, bounds, paths)| Section {
            holder,
            bounds,
            rerouted: paths.get().map_or(&[], Vec::as_slice),
        })
    }

    fn holders(&self) -> impl Iterator<Item = (Holder<'_>, &Bounds, &Rerouted)> {
        static NOTHING: Bounds = Bounds {
            lists: std::collections::BTreeMap::new(),
            sign: None,
        };
        let modules = self.frames().filter_map(|frame| {
            let bounds = self
                .policy()
                .entry_for(&frame.module)
                .map(|entry| &entry.bounds);
            let (holder, bounds) = match frame.module.origin.is_third_party() {
                true => (
                    Holder::ThirdParty(&frame.module),
                    bounds.unwrap_or(&NOTHING),
                ),
                false => (Holder::BuiltIn(&frame.module), bounds?),
            };
            Some((holder, bounds, &frame.paths))
        });
        let tenant = self.tenant().map(|(name, tenant)| {
            (
                Holder::Tenant {
                    name,
                    user: tenant.user.as_deref(),
                },
                &tenant.bounds,
                &self.job.tenant_paths,
            )
        });
        let proxy = (self.policy().proxy.iter())
            .map(|(proxy, bounds)| (Holder::Proxy(proxy), bounds, &self.job.proxy_paths));
        modules.chain(tenant).chain(proxy).chain([(
            Holder::Minion,
            &self.policy().bounds,
            &self.job.minion_paths,
        )])
    }
}
