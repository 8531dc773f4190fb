//! Salt's `a:b:c` lookups.

use crate::Value;

impl Value {
    /// Follows a path such as `users:0:name`, as `pillar.get` does, and returns an alias.
    ///
    /// In a list, a step is an index, or else the key of the first dict there that has it.
    /// A step that names no string key is tried as a number, a bool or `None`.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<Value> {
        if delimiter.is_empty() {
            return self.step(path);
        }
        path.split(delimiter)
            .try_fold(self.clone(), |value, step| value.step(step))
    }

    fn step(&self, step: &str) -> Option<Value> {
        match self {
            Value::Dict(dict) => dict.get(step).or_else(|| dict.get(&typed_key(step)?)),
            Value::List(list) => {
                let embedded = |key: Value| list.iter().find_map(|item| item.as_dict()?.get(&key));
                let Ok(index) = step.parse::<i64>() else {
                    return embedded(step.into());
                };
                embedded(index.into()).or_else(|| {
                    let from_start = if index < 0 {
                        index + list.len() as i64
                    } else {
                        index
                    };
                    list.get(from_start.try_into().ok()?)
                })
            }
            _ => None,
        }
    }
}

fn typed_key(step: &str) -> Option<Value> {
    match step {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "on" | "On" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "off" | "Off" => Some(false.into()),
        "None" | "null" | "~" => Some(Value::None),
        _ if step.contains('.') => step.parse().ok().map(Value::Float),
        _ => step.parse().ok().map(Value::Int),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, dict, list};

    #[test]
    fn steps_through_dicts_lists_and_numeric_keys() {
        let data = Value::from(dict! { "a" => list![dict! { "b" => dict! { 80 => "http" } }, 7] });
        assert_eq!(data.traverse("a:b:80", ":"), Some("http".into()));
        assert_eq!(data.traverse("a|-1", "|"), Some(7.into()));
        assert_eq!(data.traverse("a:2", ":"), None);
    }
}
