//! Parameters, whether a struct's fields or a function's own.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, ItemStruct, LitStr, Type};

use crate::text::{doc, literal, piece, pieces, quoted};

#[derive(PartialEq)]
enum Kind {
    Positional,
    Variadic,
    Rest,
    Flatten,
}

/// One field or parameter.
pub struct Param {
    name: String,
    ty: Type,
    doc: String,
    kind: Kind,
    aliases: Vec<String>,
    /// As JSON.
    default: Option<String>,
}

impl Param {
    pub fn parse(ident: &Ident, ty: &Type, attributes: &[Attribute]) -> syn::Result<Self> {
        let mut param = Self {
            name: ident.unraw().to_string(),
            ty: ty.clone(),
            doc: doc(attributes),
            kind: Kind::Positional,
            aliases: Vec::new(),
            default: None,
        };
        for attribute in attributes.iter().filter(|it| it.path().is_ident("arg")) {
            attribute.parse_nested_meta(|option| {
                let string = || option.value()?.parse().map(|text: LitStr| text.value());
                match option.path.require_ident()?.to_string().as_str() {
                    "default" => param.default = Some(literal(&option.value()?.parse()?)?),
                    "name" => param.name = string()?,
                    "alias" => param.aliases.push(string()?),
                    "flatten" => param.kind = Kind::Flatten,
                    "variadic" => param.kind = Kind::Variadic,
                    "rest" => param.kind = Kind::Rest,
                    _ => {
                        Err(option
                            .error("expected default, name, alias, flatten, variadic or rest"))?
                    }
                }
                Ok(())
            })?;
        }
        Ok(param)
    }

    /// Stands for all the fields of `ty`.
    pub fn flattened(mut self) -> Self {
        self.kind = Kind::Flatten;
        self
    }

    /// Its entries in the manifest's `params`.
    pub fn describe(&self) -> TokenStream {
        let ty = &self.ty;
        let mut entry = format!(r#"{{"name":{},"doc":{},"#, quoted(&self.name), self.doc);
        match self.kind {
            Kind::Flatten => return quote!(<#ty as ::saltern_sdk::Args>::PARAMS),
            Kind::Variadic => entry += r#""kind":"variadic","#,
            Kind::Rest => entry += r#""kind":"rest","#,
            Kind::Positional => {}
        }
        if !self.aliases.is_empty() {
            entry += &format!(r#""aliases":{},"#, serde_json::json!(self.aliases));
        }
        let arg = quote!(<#ty as ::saltern_sdk::Arg>);
        let presence = match &self.default {
            Some(default) => piece(format!(r#""default":{default},"#)),
            None => piece(quote!(if #arg::REQUIRED { r#""required":true,"# } else { "" })),
        };
        let kind = piece(quote!(#arg::TYPE));
        pieces([
            piece(entry),
            presence,
            piece(r#""type":""#),
            kind,
            piece(r#""},"#),
        ])
    }

    /// An expression that takes its value out of the map `arguments`.
    pub fn take(&self) -> TokenStream {
        let Self { name, ty, .. } = self;
        match &self.default {
            _ if self.kind == Kind::Flatten => {
                quote!(<#ty as ::saltern_sdk::Args>::take(arguments)?)
            }
            Some(default) => quote!(::saltern_sdk::__private::take_or(arguments, #name, #default)?),
            None => quote!(::saltern_sdk::__private::take(arguments, #name)?),
        }
    }
}

pub fn derive(item: ItemStruct) -> syn::Result<TokenStream> {
    let (mut descriptions, mut fields) = (Vec::new(), Vec::new());
    for field in &item.fields {
        let Some(ident) = &field.ident else {
            return Err(syn::Error::new_spanned(field, "a parameter needs a name"));
        };
        let param = Param::parse(ident, &field.ty, &field.attrs)?;
        let value = param.take();
        descriptions.push(param.describe());
        fields.push(quote!(#ident: #value));
    }
    let (name, params) = (&item.ident, pieces(descriptions));
    Ok(quote! {
        impl ::saltern_sdk::Args for #name {
            const PARAMS: ::saltern_sdk::__private::Piece = #params;

            fn take(arguments: &mut ::saltern_sdk::Map) -> ::saltern_sdk::Result<Self> {
                Ok(Self { #(#fields),* })
            }
        }
    })
}
