//! Checking the shape of declarations.

use saltern_value::Value;

use super::{Declaration, High, Origin};
use crate::Errors;
use crate::requisite::{Reference, first_entry, is_requisite};

impl High {
    /// Checks that each state has one function, and that its `names` and requisites are well formed.
    pub fn verify(&self) -> Result<(), Errors> {
        let mut errors = Errors::default();
        self.check(&mut errors);
        errors.or(())
    }

    pub(super) fn check(&self, errors: &mut Errors) {
        for (id, block) in self.blocks.iter().filter(|(id, _)| !id.starts_with("__")) {
            let mut checker = Checker {
                id,
                sls: &block.origin,
                errors,
            };
            for declaration in &block.declarations {
                declaration.items.iter().for_each(|item| checker.item(item));
                checker.functions(declaration);
            }
        }
    }
}

struct Checker<'a> {
    id: &'a str,
    sls: &'a Origin,
    errors: &'a mut Errors,
}

impl Checker<'_> {
    fn functions(&mut self, declaration: &Declaration) {
        let (id, sls) = (self.id, self.sls);
        match declaration.functions().count() {
            0 => self.errors.push(format!(
                "No function declared in state '{id}' in SLS '{sls}'"
            )),
            1 => {}
            _ => self.errors.push(format!(
                "Too many functions declared in state '{id}' in SLS '{sls}'. \
                 Please choose one of the following: {}",
                declaration.functions().collect::<Vec<_>>().join(", ")
            )),
        }
    }

    fn item(&mut self, item: &Value) {
        let (id, sls) = (self.id, self.sls);
        if item
            .as_str()
            .is_some_and(|function| function.trim().contains(' '))
        {
            self.errors.push(format!(
                "The function \"{item}\" in state \"{id}\" in SLS \"{sls}\" has whitespace, a function \
                 with whitespace is not supported, perhaps this is an argument that is missing a \":\""
            ));
        }
        let Some((key, value)) = first_entry(item) else {
            return;
        };
        let unlisted = |what: String| {
            format!("The {what} in state '{id}' in SLS '{sls}' needs to be formed as a list")
        };
        if &*key == "names" && value.items().is_none() {
            self.errors.push(unlisted("'names' argument".to_owned()));
        }
        if is_requisite(&key) {
            match value.items() {
                Some(references) => references.iter().for_each(|item| self.reference(item)),
                None => self.errors.push(unlisted(format!("{key} statement"))),
            }
            if item.as_dict().is_some_and(|dict| dict.len() > 1) {
                self.errors.push(format!(
                    "Multiple dictionaries defined in argument of state '{id}' in SLS '{sls}'"
                ));
            }
        }
    }

    fn reference(&mut self, item: &Value) {
        let (id, sls) = (self.id, self.sls);
        if item.as_str().is_none() && item.as_dict().is_none_or(|dict| dict.len() != 1) {
            return self.errors.push(format!(
                "Requisite declaration {item} in state {id} in SLS {sls} is not formed as a single key dictionary"
            ));
        }
        let (scope, name) = Reference::split(item);
        if let Some((module, _)) = scope.split_once('.') {
            self.errors.push(format!(
                "Invalid requisite type '{scope}' in state '{id}', in SLS '{sls}'. \
                 Requisite types must not contain dots, did you mean '{module}'?"
            ));
        }
        if !name.is_hashable() {
            self.errors.push(format!(
                "Illegal requisite \"{name}\" in SLS \"{sls}\", please check your syntax.\n"
            ));
        }
    }
}
