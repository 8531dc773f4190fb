//! `#[function]`, `#[state]` and `#[beacon]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{FnArg, Ident, ItemFn, LitStr, Pat, PatType, Path, ReturnType, Signature, Type};

use crate::needs::Needs;
use crate::params::Param;
use crate::text::{doc, pieces};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Execution,
    State,
    Beacon,
}

struct Options {
    /// The name, then its aliases.
    names: Vec<String>,
    needs: Needs,
    watch: Option<Path>,
    pure: bool,
}

/// The name of the constant that describes the function `ident` to `module!`.
pub fn descriptor(ident: &Ident) -> Ident {
    format_ident!(
        "__SALTERN_{}",
        ident.unraw().to_string().to_uppercase(),
        span = ident.span()
    )
}

pub fn expand(kind: Kind, options: TokenStream, mut item: ItemFn) -> syn::Result<TokenStream> {
    let Options {
        names,
        needs,
        watch,
        pure,
    } = parse_options(kind, options, &item.sig.ident)?;
    let params = take_params(&mut item.sig)?;
    let values: Vec<_> = params.iter().map(Param::take).collect();
    let ident = &item.sig.ident;
    let check = returns_result(&item.sig).then(|| quote!(?));
    let call = quote!(#ident(#(#values),*) #check);
    let private = quote!(::saltern_sdk::__private);
    let entry = match (kind, watch) {
        (Kind::Execution, _) => quote!(Execution(|arguments| #private::to_json(&#call))),
        (Kind::Beacon, _) => quote!(Beacon(|arguments| #private::to_events(#call))),
        (Kind::State, None) => quote!(State(|arguments| Ok(#call), None)),
        (Kind::State, Some(watch)) => quote! {
            State(|arguments| Ok(#call), Some(|arguments| #watch(#(#values),*).into()))
        },
    };
    let (descriptor, doc) = (descriptor(ident), doc(&item.attrs));
    let (params, needs) = (pieces(params.iter().map(Param::describe)), needs.expand());
    Ok(quote! {
        #item

        #[allow(unused_variables, clippy::needless_question_mark)]
        pub(crate) const #descriptor: #private::Function = #private::Function {
            names: &[#(#names),*],
            doc: #doc,
            params: #params,
            needs: #needs,
            pure: #pure,
            entry: #private::Entry::#entry,
        };
    })
}

fn parse_options(kind: Kind, tokens: TokenStream, ident: &Ident) -> syn::Result<Options> {
    let mut options = Options {
        names: vec![ident.unraw().to_string()],
        needs: Needs::default(),
        watch: None,
        pure: false,
    };
    let parser = syn::meta::parser(|option| {
        let string = || option.value()?.parse().map(|text: LitStr| text.value());
        match option.path.require_ident()?.to_string().as_str() {
            "name" => options.names[0] = string()?,
            "alias" => options.names.push(string()?),
            "watch" if kind == Kind::State => options.watch = Some(option.value()?.parse()?),
            "pure" if kind == Kind::Execution => options.pure = true,
            "needs" => {
                let list;
                syn::parenthesized!(list in option.input);
                options.needs = list.parse()?;
            }
            _ => Err(option.error(
                "expected needs(...), name, alias, on a function pure, or on a state watch",
            ))?,
        }
        Ok(())
    });
    parser.parse2(tokens)?;
    if kind == Kind::Beacon {
        for name in &mut options.names {
            *name += ".beacon";
        }
    }
    Ok(options)
}

/// Reads the parameters, and strips the attributes that Rust does not allow on them.
fn take_params(signature: &mut Signature) -> syn::Result<Vec<Param>> {
    let alone = signature.inputs.len() == 1;
    let take = |input: &mut FnArg| {
        if let FnArg::Typed(PatType { attrs, pat, ty, .. }) = input
            && let Pat::Ident(binding) = &**pat
        {
            let is_struct = alone && attrs.is_empty() && binding.ident == "args";
            let param = Param::parse(&binding.ident, ty, &std::mem::take(attrs))?;
            return Ok(if is_struct { param.flattened() } else { param });
        }
        Err(syn::Error::new_spanned(input, "expected `name: Type`"))
    };
    signature.inputs.iter_mut().map(take).collect()
}

fn returns_result(signature: &Signature) -> bool {
    let ReturnType::Type(_, ty) = &signature.output else {
        return false;
    };
    let Type::Path(ty) = &**ty else {
        return false;
    };
    ty.path
        .segments
        .last()
        .is_some_and(|last| last.ident == "Result")
}
