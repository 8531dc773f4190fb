//! `key`: the fingerprints of the minion's key and of its master's.

use std::io::ErrorKind;

use saltern_value::Value;

use super::{Args, Native, lookup};
use crate::PublicPem;
use crate::caller::Caller;
use crate::error::Result;
use crate::files::cache::cannot;

pub(super) static FUNCTIONS: &[Native] = &[
    lookup(
        "finger(hash_type=, whole=)",
        "The fingerprint of this minion's key, as `salt-key -f` prints it. For Salt 3008's salt-key, pass whole=True.",
        |caller, args| finger(caller, args, "minion.pub"),
    ),
    lookup(
        "finger_master(hash_type=)",
        "The fingerprint of the master's key that this minion trusts.",
        |caller, args| finger(caller, args, "minion_master.pub"),
    ),
];

fn finger(caller: &Caller, args: &Args, name: &str) -> Result<Value> {
    let path = caller.job.config.pki_dir().join(name);
    let hash_type = args
        .get("hash_type")
        .or_else(|| caller.job.option("hash_type"));
    let hash_type = hash_type.unwrap_or_default().to_str();
    let key = match std::fs::read(&path) {
        Ok(bytes) => PublicPem::new(&bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok("".into()),
        Err(error) => return Err(cannot("read", &path, error)),
    };
    let finger = match args.flag("whole", false) {
        true => key.whole_fingerprint(&hash_type)?,
        false => key.fingerprint(&hash_type)?,
    };
    Ok(finger.into())
}
