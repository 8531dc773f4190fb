//! The things that a module can be allowed to do. Each is one row of the table below.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::bounds::Key;

/// What a capability acts on, which decides how its patterns match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Nothing,
    Path,
    Url,
    Address,
    Key,
    Name,
    Command,
}

/// What using a capability does to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nature {
    /// It changes nothing, or only a cache.
    Look,
    /// It tells the master or another job something, and leaves this machine as it is.
    Message,
    /// It changes this machine, or may change a server.
    Change,
    /// It runs code that the rules and undo cannot see into.
    Unconfined,
}

macro_rules! capabilities {
    (@key) => { None };
    (@key $key:ident) => { Some(Key::$key) };
    ($(
        $(#[$doc:meta])*
        $variant:ident $name:literal $kind:ident [$($key:ident)?] $nature:ident [$($wit:ident)*] $verb:literal;
    )*) => {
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

            /// What using it does.
            pub fn nature(self) -> Nature {
                match self { $(Self::$variant => Nature::$nature,)* }
            }

            /// The WIT interfaces that it gives a module a reason to import. Any module may import
            /// one that no capability names.
            pub fn interfaces(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$(stringify!($wit)),*],)* }
            }

            pub(crate) fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }

            /// The key of the policy that bounds it, if any does.
            pub(crate) fn key(self) -> Option<Key> {
                match self { $(Self::$variant => capabilities!(@key $($key)?),)* }
            }
        }
    };
}

// The columns: name in Rust, name in manifests, object, [policy key], nature, [WIT interfaces], verb.
capabilities! {
    /// Seeing whether a path exists, and its kind, mode, owner and link target.
    Stat "stat" Path [Read] Look [file replace mount] "look at";
    /// Reading a file, unless it holds a private key, and listing a folder.
    Read "read" Path [Read] Look [file replace signal] "read";
    /// Reading the bytes of a private key.
    ReadKey "read-key" Path [ReadKeys] Look [file] "read the private key in";
    /// Signing with a private key, and taking its public half.
    UseKey "use-key" Path [UseKeys] Look [file] "use the private key in";
    /// Creating, replacing, removing and renaming a path, and changing its mode.
    Write "write" Path [Write] Change [file replace] "write";
    /// Making the missing folders above a path.
    Parents "parents" Path [Write] Change [file] "make the folders above";
    /// Making a symbolic or hard link at a path.
    Link "link" Path [Write] Change [file replace] "make a link at";
    /// Choosing a path's owner and group.
    Chown "chown" Path [Write] Change [file] "choose the owner of";
    /// Setting a file's setuid or setgid bit.
    Setuid "setuid" Path [Write] Change [file] "set setuid or setgid on";
    /// Fetching a `salt://`, `http(s)://` or local source, and making an HTTP request that only asks.
    Source "source" Url [Urls] Look [net] "fetch";
    /// Making any HTTP request.
    Send "send" Url [Send] Change [net] "send to";
    /// Opening a TCP, TLS or Unix connection.
    Connect "connect" Address [Connect] Change [net] "connect to";
    /// Opening a connection over which nothing is changed.
    Consult "consult" Address [Connect] Look [net] "connect, in a dry run too, to";
    /// Rendering the module's own text as a template.
    Render "render" Nothing [] Look [] "render a template";
    /// Reading a grain.
    Grain "grain" Key [Grains] Look [] "read the grain";
    /// Reading a pillar key.
    Pillar "pillar" Key [Pillar] Look [] "read the pillar key";
    /// Reading a minion option.
    Option "option" Key [Options] Look [] "read the option";
    /// Calling an execution function.
    Call "call" Name [Functions] Message [] "call";
    /// Calling a state function.
    State "state" Name [Functions] Message [] "apply";
    /// Running a program that changes nothing.
    Probe "probe" Command [Commands] Unconfined [process] "run the probe";
    /// Running a program that may change anything.
    Change "change" Command [Commands] Unconfined [process] "run";
    /// Running a command line in a shell.
    Shell "shell" Name [Commands] Unconfined [process] "run the shell command";
    /// Running a content as a program.
    Script "script" Nothing [Commands] Unconfined [process] "run a script";
    /// Running the granted programs as a user.
    RunAs "run-as" Name [RunAs] Change [] "run programs as";
    /// Reading or setting an environment variable.
    Environment "environment" Name [Environment] Change [process] "use the environment variable";
    /// Reading the package database and index.
    ListPackages "list-packages" Nothing [Packages] Look [pkg] "list packages";
    /// Refreshing the package index.
    RefreshPackages "refresh-packages" Nothing [Packages] Look [pkg] "refresh the package index";
    /// Installing or upgrading a package.
    Install "install" Name [Packages] Unconfined [pkg] "install";
    /// Removing a package.
    Uninstall "uninstall" Name [Packages] Unconfined [pkg] "uninstall";
    /// Holding or releasing a package.
    Hold "hold" Name [Packages] Change [pkg] "hold or release";
    /// Asking about a service.
    ServiceStatus "service-status" Name [Services] Look [service] "ask about the service";
    /// Starting, stopping, enabling and masking a service.
    Service "service" Name [Services] Change [service] "control the service";
    /// Reading users and groups, without password hashes.
    ListAccounts "list-accounts" Nothing [] Look [accounts] "list accounts";
    /// Changing a user, and reading its password hash.
    User "user" Name [Users] Change [accounts] "change the user";
    /// Changing a group, and reading its password hash.
    Group "group" Name [Groups] Change [accounts] "change the group";
    /// Mounting and unmounting at a path, and swapping to it.
    Mount "mount" Path [Mounts] Change [mount] "mount or unmount";
    /// Loading and unloading a kernel module.
    KernelModule "kernel-module" Name [KernelModules] Unconfined [kmod] "load or unload the kernel module";
    /// Sending a signal to a process.
    Signal "signal" Name [Signals] Change [signal] "signal the process";
    /// Rebooting and stopping the machine.
    Power "power" Name [Power] Change [power] "make the machine";
    /// Reading or sending a mine function.
    Mine "mine" Name [Mine] Message [fleet] "use the mine function";
    /// Running a function on other minions.
    Publish "publish" Name [Publish] Message [fleet] "publish";
    /// Sending an event.
    Event "event" Name [Events] Message [fleet] "send the event";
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

    /// Whether it is a manifest's word that something changes nothing, which the host cannot check.
    pub(crate) fn is_a_promise(self) -> bool {
        matches!(self, Self::Probe | Self::Consult)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The compiler sees to the rest of a new row.
    #[test]
    fn each_is_in_the_manual_and_in_the_python_sdk() {
        let manual = include_str!("../../../docs/manifest.md");
        let (_, table) = manual.split_once("## Capabilities").unwrap();
        let python = include_str!("../../../python/sdk/saltern_sdk/needs.py");
        for name in Capability::ALL.iter().map(|can| can.name()) {
            let mut cells = table.lines().filter_map(|row| row.split('|').nth(1));
            let quoted = format!("`{name}`");
            assert!(cells.any(|cell| cell.contains(&quoted)), "{name}");
            let line = format!("\n{} = Capability({name:?})\n", name.replace('-', "_"));
            assert!(python.contains(&line), "needs.py lacks {line}");
        }
        let policy = include_str!("../../../docs/policy.md");
        for key in Key::ALL {
            assert!(policy.contains(&format!("`{}`", key.name())), "{key:?}");
        }
    }
}
