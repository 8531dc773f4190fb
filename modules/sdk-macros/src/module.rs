//! `module!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, LitStr, Path, Token};

use crate::function::descriptor;
use crate::text::doc;

mod keyword {
    syn::custom_keyword!(name);
    syn::custom_keyword!(functions);
}

/// A module's declaration.
pub struct Module {
    doc: String,
    name: LitStr,
    descriptors: Vec<Path>,
}

impl Parse for Module {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let doc = doc(&input.call(Attribute::parse_outer)?);
        input.parse::<keyword::name>()?;
        input.parse::<Token![=]>()?;
        let name = input.parse()?;
        input.parse::<Token![,]>()?;
        input.parse::<keyword::functions>()?;
        input.parse::<Token![=]>()?;
        let list;
        syn::bracketed!(list in input);
        let mut descriptors = Vec::from_iter(list.parse_terminated(Path::parse, Token![,])?);
        for last in descriptors
            .iter_mut()
            .filter_map(|path| path.segments.last_mut())
        {
            last.ident = descriptor(&last.ident);
        }
        input.parse::<Option<Token![,]>>()?;
        Ok(Self {
            doc,
            name,
            descriptors,
        })
    }
}

impl Module {
    pub fn expand(self) -> TokenStream {
        let Self {
            doc,
            name,
            descriptors,
        } = self;
        quote! {
            #[doc(hidden)]
            pub struct SalternModule;

            impl ::saltern_sdk::__private::Exports for SalternModule {
                const MODULE: ::saltern_sdk::__private::Module = ::saltern_sdk::__private::Module {
                    name: #name,
                    version: env!("CARGO_PKG_VERSION"),
                    doc: #doc,
                    functions: &[#(#descriptors),*],
                };
                const ROUTES: &'static [::saltern_sdk::__private::Route] =
                    &[#((#descriptors.names, #descriptors.entry)),*];
            }

            #[cfg(target_arch = "wasm32")]
            const _: () = {
                use ::saltern_sdk::__private::{Exports, bindings};

                // `#[used]` would put a second copy in the module's memory.
                #[allow(dead_code)]
                #[unsafe(link_section = "saltern:manifest")]
                static MANIFEST: [u8; SalternModule::MODULE.manifest_len()] =
                    SalternModule::MODULE.manifest();

                bindings::export!(SalternModule with_types_in bindings);
            };
        }
    }
}
