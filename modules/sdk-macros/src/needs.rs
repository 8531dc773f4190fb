//! `write("{name}"), parents("{name}", when = "makedirs"), SHARED`

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprLit, Lit, Token};

use crate::text::{piece, pieces};

/// A list of capabilities.
#[derive(Default)]
pub struct Needs(Vec<TokenStream>);

impl Parse for Needs {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let items = Punctuated::<Expr, Token![,]>::parse_terminated(input)?;
        let pieces = items.iter().map(|item| match item {
            Expr::Call(call) => need(call).map(piece),
            shared => Ok(shared.to_token_stream()),
        });
        pieces.collect::<syn::Result<_>>().map(Self)
    }
}

impl Needs {
    pub fn expand(self) -> TokenStream {
        pieces(self.0)
    }
}

fn need(call: &ExprCall) -> syn::Result<String> {
    let capability = call.func.to_token_stream().to_string().replace('_', "-");
    let mut need = serde_json::json!({ "can": capability });
    let mut objects = Vec::new();
    for argument in &call.args {
        match argument {
            Expr::Assign(option) if option.left.to_token_stream().to_string() == "when" => {
                need["when"] = string(&option.right)?.into();
            }
            object => objects.push(string(object)?),
        }
    }
    need["on"] = objects.into();
    Ok(format!("{need},"))
}

fn string(expression: &Expr) -> syn::Result<String> {
    match expression {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Ok(text.value()),
        other => Err(syn::Error::new_spanned(
            other,
            "expected a template such as \"{name}\", or `when = \"argument\"`",
        )),
    }
}
