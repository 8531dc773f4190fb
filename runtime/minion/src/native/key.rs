//! `key`: the fingerprints of the minion's key and of its master's.

use saltern_store::Folder;
use saltern_value::Value;

use super::{Args, Native, native};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::{Fingerprint, PublicPem};

pub(super) static FUNCTIONS: &[Native] = &[
    native(
        "finger(hash_type=, whole=)",
        "The fingerprint of this minion's key, as `salt-key -f` of Salt 3008 prints it. For an older salt-key, pass whole=False.",
        |caller, args| finger(caller, args, "minion.pub", Fingerprint::OfMinion),
    ).needs(&[]),
    native(
        "finger_master(hash_type=, whole=)",
        "The same for the master's key that this minion trusts, and `salt-key -F`.",
        |caller, args| finger(caller, args, "minion_master.pub", Fingerprint::OfMaster),
    ).needs(&[]),
];

fn finger(caller: &Caller, args: &Args, name: &str, whole: Fingerprint) -> Result<Value> {
    let keys = Folder::ambient(caller.job.config.pki_dir());
    let hash_type = args
        .get("hash_type")
        .or_else(|| caller.job.option("hash_type"));
    let hash_type = hash_type.unwrap_or_default().to_str();
    let key = match keys.read_linked(name) {
        Ok(Some(bytes)) => PublicPem::new(&bytes),
        Ok(None) => return Ok("".into()),
        Err(error) => return Err(Error::file("read", &keys.path().join(name), error)),
    };
    let form = match args.flag("whole", true) {
        true => whole,
        false => Fingerprint::Inner,
    };
    Ok(key.fingerprint(form, &hash_type)?.into())
}
