//! The things that a module can be allowed to do.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a capability acts on, which decides how its patterns match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Nothing,
    Path,
    Url,
    Key,
    Name,
    Command,
}

macro_rules! capabilities {
    ($($(#[$doc:meta])* $variant:ident $name:literal $kind:ident $verb:literal;)*) => {
        /// One kind of access. `docs/manifest.md` is the contract.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Capability {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Capability {
            /// Every capability.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in manifests and in the journal.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The words that follow "may" in a sentence, before the object.
            pub fn verb(self) -> &'static str {
                match self { $(Self::$variant => $verb,)* }
            }

            pub(crate) fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }
        }
    };
}

capabilities! {
    /// Seeing whether a path exists, and its kind, mode, owner and link target.
    Stat "stat" Path "look at";
    /// Reading a file, unless it holds a private key, and listing a folder.
    Read "read" Path "read";
    /// Reading the bytes of a private key.
    ReadKey "read-key" Path "read the private key in";
    /// Signing with a private key, and taking its public half.
    UseKey "use-key" Path "use the private key in";
    /// Creating, replacing, removing and renaming a path, and changing its mode.
    Write "write" Path "write";
    /// Making the missing folders above a path.
    Parents "parents" Path "make the folders above";
    /// Making a symbolic or hard link at a path.
    Link "link" Path "make a link at";
    /// Choosing a path's owner and group.
    Chown "chown" Path "choose the owner of";
    /// Setting a file's setuid or setgid bit.
    Setuid "setuid" Path "set setuid or setgid on";
    /// Fetching a `salt://`, `http(s)://` or local source.
    Source "source" Url "fetch";
    /// Rendering the module's own text as a template.
    Render "render" Nothing "render a template";
    /// Reading a grain.
    Grain "grain" Key "read the grain";
    /// Reading a pillar key.
    Pillar "pillar" Key "read the pillar key";
    /// Reading a minion option.
    Option "option" Key "read the option";
    /// Calling an execution function.
    Call "call" Name "call";
    /// Calling a state function.
    State "state" Name "apply";
    /// Running a program that changes nothing.
    Probe "probe" Command "run the probe";
    /// Running a program that may change anything.
    Change "change" Command "run";
    /// Running a command line in a shell.
    Shell "shell" Name "run the shell command";
    /// Running a content as a program.
    Script "script" Nothing "run a script";
    /// Running the granted programs as a user.
    RunAs "run-as" Name "run programs as";
    /// Reading or setting an environment variable.
    Environment "environment" Name "use the environment variable";
    /// Reading the package database and index.
    ListPackages "list-packages" Nothing "list packages";
    /// Refreshing the package index.
    RefreshPackages "refresh-packages" Nothing "refresh the package index";
    /// Installing or upgrading a package.
    Install "install" Name "install";
    /// Removing a package.
    Uninstall "uninstall" Name "uninstall";
    /// Holding or releasing a package.
    Hold "hold" Name "hold or release";
    /// Asking about a service.
    ServiceStatus "service-status" Name "ask about the service";
    /// Starting, stopping, enabling and masking a service.
    Service "service" Name "control the service";
    /// Reading users and groups, without password hashes.
    ListAccounts "list-accounts" Nothing "list accounts";
    /// Changing a user, and reading its password hash.
    User "user" Name "change the user";
    /// Changing a group, and reading its password hash.
    Group "group" Name "change the group";
    /// Reading or sending a mine function.
    Mine "mine" Name "use the mine function";
    /// Running a function on other minions.
    Publish "publish" Name "publish";
    /// Sending an event.
    Event "event" Name "send the event";
}

impl Capability {
    /// The capability with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|can| can.name() == name)
    }

    /// Whether a need for `self` also covers `wanted` on the same object.
    pub fn includes(self, wanted: Self) -> bool {
        use Capability::*;
        match (self, wanted) {
            (held, Stat) => held.kind() == Kind::Path,
            (Write | ReadKey, Read) | (ReadKey, UseKey) => true,
            (Service, ServiceStatus) => true,
            _ => self == wanted,
        }
    }

    /// Whether it runs code that the rules and undo cannot see into.
    pub fn is_unconfined(self) -> bool {
        use Capability::*;
        matches!(self, Probe | Change | Shell | Script | Install | Uninstall)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
