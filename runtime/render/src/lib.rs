#![allow(warnings)]
mod host; pub use host::*; use saltern_value::*;
#[derive(Debug, thiserror::Error)] #[error("{0}")] pub struct Error(String);
pub struct Options; impl Options { pub fn from_opts(_:&Dict)->Result<Self,Error>{Ok(Self)} }
#[non_exhaustive] pub struct Source{pub name:String,pub path:Option<String>,pub bytes:Vec<u8>}
impl Source{pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {Self { name: name.into(), path: None, bytes: bytes.into() }}}
pub struct Renderer; impl Renderer{ pub fn new(_:Options)->Self{Self}
pub fn render_data(&self,s:&Source,_:&Context)->Result<Value,Error>{saltern_formats::yaml::parse(&String::from_utf8_lossy(&s.bytes)).map_err(|e|Error(e.to_string()))}
pub fn render_text(&self,s:&Source,_:&Context)->Result<String,Error>{Ok(String::from_utf8_lossy(&s.bytes).into())}}
