//! A `write` list that leads through a link, as anything under `/var/run` does.

use std::path::{Path, PathBuf};

use saltern_policy::{Grant, Links, Route};

use crate::{author, decides};

const SHOP: &str = "tenants: {shop: {write: [/srv/shop/**], read: [/srv/shop/logs/**]}}";

/// A machine with these links, each to a real path, beside that from `/srv` to `/data`.
struct Disk(&'static [(&'static str, &'static str)]);

impl Links for Disk {
    fn route(&self, path: &Path) -> Option<Route> {
        let (mut route, mut at) = (Route::default(), PathBuf::new());
        for part in path {
            at.push(part);
            (route.entry, route.target) = (at.clone(), None);
            let mut links = self.0.iter().chain(&[("/srv", "/data")]);
            if let Some((_, target)) = links.find(|(link, _)| at == Path::new(link)) {
                route.links.push(at);
                at = PathBuf::from(target);
                route.target = Some(at.clone());
            }
        }
        Some(route)
    }
}

fn pinned(tenant: Option<&str>, disk: Disk) -> Grant {
    let grant = author(SHOP, tenant);
    grant.pin_links(&disk);
    grant
}

#[test]
fn a_tenants_own_link_does_not_move_its_grant() {
    for disk in [
        Disk(&[]),
        Disk(&[("/data/shop", "/etc")]),
        Disk(&[("/data/shop/logs", "/etc")]),
    ] {
        decides(
            &pinned(Some("shop"), disk),
            &["write /data/shop", "write /data/shop/a"],
            &["write /etc/a", "read /etc/a", "read /etc/logs/a"],
        );
    }
}

#[test]
fn a_link_out_of_a_tenants_real_folder_may_be_planted() {
    let grant = pinned(None, Disk(&[]));
    let is_planted = |link, target| grant.may_be_planted(Path::new(link), Path::new(target));
    assert!(is_planted("/data/shop/out", "/etc"));
    assert!(!is_planted("/data/shop/in", "/data/shop/a") && !is_planted("/srv", "/data"));

    let grant = pinned(None, Disk(&[("/data/shop", "/etc")]));
    assert!(grant.may_be_planted(Path::new("/data/shop"), Path::new("/etc")));
}
