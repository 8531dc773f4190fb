//! Doc comments and literals, as the manifest's JSON.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, ExprLit, ExprUnary, Lit, UnOp};

/// The doc comment among `attributes`, as a JSON string.
pub fn doc(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(line),
            ..
        }) if attribute.path().is_ident("doc") => {
            let line = line.value();
            Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
        }
        _ => None,
    };
    quoted(
        &attributes
            .iter()
            .filter_map(line)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// A JSON string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A Rust literal as JSON.
pub fn literal(expression: &Expr) -> syn::Result<String> {
    match expression {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Ok(quoted(&text.value())),
        Expr::Lit(ExprLit {
            lit: Lit::Bool(flag),
            ..
        }) => Ok(flag.value.to_string()),
        Expr::Lit(ExprLit {
            lit: Lit::Int(number),
            ..
        }) => Ok(number.base10_digits().into()),
        Expr::Lit(ExprLit {
            lit: Lit::Float(number),
            ..
        }) => Ok(number.base10_digits().into()),
        Expr::Unary(ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => Ok(format!("-{}", literal(expr)?)),
        Expr::Array(array) => {
            let items = array
                .elems
                .iter()
                .map(literal)
                .collect::<syn::Result<Vec<_>>>()?;
            Ok(format!("[{}]", items.join(",")))
        }
        other => Err(syn::Error::new_spanned(
            other,
            "a default is a string, a number, a bool or an array of those",
        )),
    }
}

/// A piece of the manifest that is plain text.
pub fn piece(text: impl ToTokens) -> TokenStream {
    quote!(::saltern_sdk::__private::Piece::Text(#text))
}

/// A piece of the manifest that is other pieces in a row.
pub fn pieces(pieces: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let pieces = pieces.into_iter();
    quote!(::saltern_sdk::__private::Piece::All(&[#(#pieces),*]))
}
