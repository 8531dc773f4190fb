//! What a call asks to do.

use std::fmt;
use std::path::Path;

use crate::capability::Kind;
use crate::{Capability, Verb};

/// A capability and the thing that it would be used on.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The kind of access.
    pub capability: Capability,
    /// What it acts on. An object of the wrong kind for the capability matches no grant.
    pub object: Object<'a>,
    /// What is to be done to a service. A request for `service` that has none is for every verb.
    pub verb: Option<Verb>,
}

/// The thing that a [`Request`] acts on.
#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    /// The capability has no object.
    None,
    /// An absolute path whose links are resolved.
    Path(&'a Path),
    /// A package, service, account, function, key, URL, variable, tag or command line.
    Name(&'a str),
    /// A program and its arguments.
    Command(&'a [String]),
}

impl<'a> Request<'a> {
    /// A request for a capability that has no object.
    pub fn bare(capability: Capability) -> Self {
        Self {
            capability,
            object: Object::None,
            verb: None,
        }
    }

    /// A request on a path, which must be absolute and have its links resolved.
    pub fn path(capability: Capability, path: &'a Path) -> Self {
        Self {
            capability,
            object: Object::Path(path),
            verb: None,
        }
    }

    /// A request on something that is named by text. The parts of a key are joined by `:`, and the
    /// empty key is the whole of the data.
    pub fn name(capability: Capability, name: &'a str) -> Self {
        Self {
            capability,
            object: Object::Name(name),
            verb: None,
        }
    }

    /// A request to run a program, which is the first of `words`.
    pub fn command(capability: Capability, words: &'a [String]) -> Self {
        Self {
            capability,
            object: Object::Command(words),
            verb: None,
        }
    }

    /// A request to do `verb` to the service `name`.
    pub fn service(name: &'a str, verb: Verb) -> Self {
        match verb {
            Verb::Status => Self::name(Capability::ServiceStatus, name),
            _ => Self {
                verb: Some(verb),
                ..Self::name(Capability::Service, name)
            },
        }
    }

    /// Whether it fetches over HTTP, which whoever may send to that URL may do too.
    pub(crate) fn is_web_fetch(&self) -> bool {
        let is_web = |url: &str| {
            url.split_once("://")
                .is_some_and(|(scheme, _)| matches!(&*scheme.to_lowercase(), "http" | "https"))
        };
        self.capability == Capability::Source
            && matches!(self.object, Object::Name(url) if is_web(url))
    }
}

/// A [`Request`] that was written down, as in the journal or on a command line.
#[derive(Clone, Debug)]
pub struct Access {
    capability: Capability,
    object: String,
    words: Vec<String>,
    verb: Option<Verb>,
}

impl Access {
    /// The inverse of printing an [`Object`].
    pub fn new(capability: Capability, object: &str) -> Self {
        Self {
            capability,
            object: object.to_owned(),
            words: shlex::split(object).unwrap_or_default(),
            verb: None,
        }
    }

    /// The same for one verb, if it is on a service.
    #[must_use]
    pub fn with_verb(self, verb: Option<Verb>) -> Self {
        let verb = verb.filter(|_| self.capability == Capability::Service);
        Self { verb, ..self }
    }

    /// The request that it stands for.
    pub fn request(&self) -> Request<'_> {
        if let Some(verb) = self.verb {
            return Request::service(&self.object, verb);
        }
        match self.capability.kind() {
            Kind::Nothing => Request::bare(self.capability),
            Kind::Path => Request::path(self.capability, Path::new(&self.object)),
            Kind::Command => Request::command(self.capability, &self.words),
            Kind::Url | Kind::Address | Kind::Key | Kind::Name => {
                Request::name(self.capability, &self.object)
            }
        }
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Path(path) => path.display().fmt(out),
            Self::Name(name) => out.write_str(name),
            Self::Command(words) => out.write_str(&crate::command::join(words)),
        }
    }
}
