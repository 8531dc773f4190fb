//! The notes in a user's entry.

use saltern_sdk::{Args, Result, bail};

/// The names of the fields, in their order.
pub const FIELDS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// The fields to set.
#[derive(Args, Default)]
pub struct Gecos {
    /// The user's full name.
    pub fullname: Option<String>,
    /// The room.
    pub roomnumber: Option<String>,
    /// The telephone at work.
    pub workphone: Option<String>,
    /// The telephone at home.
    pub homephone: Option<String>,
    /// Anything else.
    pub other: Option<String>,
}

pub fn split(gecos: &str) -> [&str; 5] {
    let mut fields = gecos.splitn(5, ',');
    FIELDS.map(|_| fields.next().unwrap_or_default())
}

impl Gecos {
    /// `old` with these fields in it.
    pub fn over(&self, old: &str) -> Result<String> {
        let given = [
            &self.fullname,
            &self.roomnumber,
            &self.workphone,
            &self.homephone,
            &self.other,
        ];
        if let Some(text) = given[..4]
            .iter()
            .copied()
            .flatten()
            .find(|text| text.contains(','))
        {
            bail!("Unsupported char ',' in {text}");
        }
        let fields = given
            .iter()
            .zip(split(old))
            .map(|(new, old)| new.as_deref().unwrap_or(old));
        Ok(Vec::from_iter(fields)
            .join(",")
            .trim_end_matches(',')
            .into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_set_without_touching_the_others() {
        let room = |text: &str| Gecos {
            roomnumber: Some(text.into()),
            ..Gecos::default()
        };
        assert_eq!(room("7").over("Web,,,,a,b").unwrap(), "Web,7,,,a,b");
        assert_eq!(room("").over("Web,7,,").unwrap(), "Web");
        assert!(room("7,8").over("").is_err());
    }
}
