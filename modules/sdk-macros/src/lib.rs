//! The macros of `saltern-sdk`, which re-exports them and shows them in use.
//!
//! Each turns its input into constant pieces of the manifest, and `module!` joins those at
//! compile time. They know no capability by name: the host judges the manifest.

mod function;
mod module;
mod needs;
mod params;
mod text;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use crate::function::Kind;

fn finish(expanded: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a function an execution function. Its doc comment is what `sys.doc` shows.
///
/// It takes either one parameter called `args`, whose type derives [`Args`], or parameters that
/// are written like the fields of such a struct. It returns anything that serde can serialize,
/// or a `Result` of that.
///
/// - `needs(...)`: its capabilities, as in [`needs!`].
/// - `name = "..."`: its name, if not the Rust one. A name with a dot replaces the module's, too.
/// - `alias = "..."`: one more name. May be repeated.
/// - `pure`: it has no needs, and any module may call it with no need or entry for that.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(function::expand(
        Kind::Execution,
        options.into(),
        parse_macro_input!(item),
    ))
}

/// Makes a function a state function. It returns an `Outcome`, or a `Result` of one.
///
/// It has the options of [`macro@function`] but `pure`, and `watch = other`: a function with the same
/// parameters that runs when something that the state watches or listens to has changed.
#[proc_macro_attribute]
pub fn state(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(function::expand(
        Kind::State,
        options.into(),
        parse_macro_input!(item),
    ))
}

/// Makes a function a beacon, which the daemon polls. Its parameters are the beacon's options.
///
/// It returns a `Vec` or an `Option` of events, or a `Result` of that. Each is a map, whose `tag` ends the
/// event's tag. It has the options of [`macro@function`] but `pure`, and its name has no dot.
#[proc_macro_attribute]
pub fn beacon(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(function::expand(
        Kind::Beacon,
        options.into(),
        parse_macro_input!(item),
    ))
}

/// Makes a struct's fields a function's parameters, in order, with their doc comments.
///
/// A field is required unless it has a default, or is an `Option`, a `bool`, a `Vec` or a `Map`.
/// `#[arg(...)]` takes:
///
/// - `default = LITERAL`: the value where none is given.
/// - `name = "..."`: its name, if not the Rust one.
/// - `alias = "..."`: another name that callers may use. May be repeated.
/// - `flatten`: the fields of another such struct, in this place.
/// - `variadic`: a `Vec` of the remaining positional arguments.
/// - `rest`: a `Map` of the remaining named ones. The function must then warn of those that it
///   leaves unused, as the host otherwise would.
#[proc_macro_derive(Args, attributes(arg))]
pub fn derive_args(item: TokenStream) -> TokenStream {
    finish(params::derive(parse_macro_input!(item)))
}

/// A list of capabilities that several functions share, as a constant of type `Needs`.
///
/// Each item is `capability("template", ...)`, with an optional `when = "argument"`, or the name
/// of another such constant. A capability's `-` is written `_`.
#[proc_macro]
pub fn needs(list: TokenStream) -> TokenStream {
    parse_macro_input!(list as needs::Needs).expand().into()
}

/// Declares the module: a doc comment, then `name = "...", functions = [path, ...]`.
#[proc_macro]
pub fn module(declaration: TokenStream) -> TokenStream {
    parse_macro_input!(declaration as module::Module)
        .expand()
        .into()
}
