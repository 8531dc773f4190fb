//! What the targets share.

use saltern_policy::{Access, Capability, Grant};

/// Puts each kind of request to `grant`, and words the denials.
pub fn ask_for_everything(grant: &Grant) {
    for (capability, object) in [
        (Capability::Read, "/etc/motd.d/é"),
        (Capability::Write, "/srv/shop/a b"),
        (Capability::Probe, "systemctl status nginx"),
        (Capability::Shell, "echo 'a' | cat"),
        (Capability::Install, "php-fpm"),
        (Capability::Pillar, "shop:password"),
        (Capability::Source, "https://example.org:8443/a?b"),
    ] {
        if let Err(denial) = grant.check(&Access::new(capability, object).request()) {
            drop(denial.to_string());
        }
    }
}
