//! The arguments of a call that the host reads itself.
//!
//! A module hands one to the host by having a parameter of its name. The host takes the value from the
//! call, and never from the module, so it acts with the authority of whoever gave it.

use crate::Function;

macro_rules! host_arguments {
    ($($variant:ident $name:literal $purpose:literal;)*) => {
        /// A parameter whose value the host reads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum HostArgument {
            $(#[doc = $purpose] $variant,)*
        }

        impl HostArgument {
            /// Each of them.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The parameter's name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What the host takes it for.
            pub fn purpose(self) -> &'static str {
                match self { $(Self::$variant => $purpose,)* }
            }
        }
    };
}

host_arguments! {
    CheckCmd "check_cmd" "a command that judges a new file";
    TmpDir "tmp_dir" "the folder of the file that is judged";
    TmpExt "tmp_ext" "the ending of the file that is judged";
    OutputLoglevel "output_loglevel" "whether the log may show a command";
    Saltenv "saltenv" "the environment of a salt:// source";
    VerifySsl "verify_ssl" "whether a download's server must be trusted";
    Template "template" "the engine that renders the caller's text, with the caller's authority";
    ContentsPillar "contents_pillar" "the pillar key of a text that may be rendered";
    ContentsGrains "contents_grains" "the grain of a text that may be rendered";
    ContentsDelimiter "contents_delimiter" "what stands between the parts of those keys";
    Mode "mode" "a template's variable";
    Defaults "defaults" "a template's variables";
    Context "context" "a template's variables";
}

impl HostArgument {
    /// Whether it lets the module do something with its caller's authority.
    pub fn lends_authority(self) -> bool {
        matches!(self, Self::CheckCmd | Self::Template)
    }
}

impl Function {
    /// The parameters that it hands to the host.
    pub fn host_arguments(&self) -> impl Iterator<Item = HostArgument> {
        let has = |it: &HostArgument| self.params.iter().any(|param| param.name == it.name());
        HostArgument::ALL.iter().copied().filter(has)
    }
}
