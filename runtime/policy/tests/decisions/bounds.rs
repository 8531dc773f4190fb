//! What the policy gives the minion, tenants and modules.

use std::path::Path;
use std::sync::Arc;

use saltern_policy::{Grant, Holding, Origin, Signing, Site};
use serde_json::json;

use crate::{ask, author, call, decides};

const SHOP: &str = "
tenants:
  shop:
    user: shop
    functions: [file.*]
    read: [/etc/os-release]
    write: [/srv/shop/**]
    packages: [php-*]
    commands: [systemctl reload *, 'a | b']
    sign: [{ca: /pki/ca.key, names: ['*.shop.example'], max_days: 90}]
";

#[test]
fn a_tenant_has_only_what_is_listed() {
    decides(
        &author(SHOP, Some("shop")),
        &[
            "state file.managed",
            "call state.apply",
            "read /srv/shop/a",
            "stat /srv",
            "read /etc/os-release",
            "install php-fpm",
            "list-packages",
            "source salt://a",
            "pillar a",
            "run-as shop",
            "use-key /pki/ca.key",
            "change systemctl reload php",
            "shell systemctl reload php",
            "shell a | b",
        ],
        &[
            "call cmd.run",
            "write /etc/os-release",
            "read /srv",
            "install nginx",
            "source https://a.example/",
            "run-as root",
            "read-key /pki/ca.key",
            "read /pki/ca.key",
            "change systemctl reload --all",
            "shell systemctl reload a;b",
            "script",
            "environment PATH",
            "service a",
            "user a",
        ],
    );
    assert!(Grant::author(Arc::default(), Some("shop")).is_err());
}

#[test]
fn the_minion_has_all_that_is_not_bounded_and_bounds_its_tenants() {
    let text = format!("{SHOP}packages: [php-cli]\ncommands: [uptime]");
    decides(
        &author(&text, None),
        &["write /a", "call cmd.run", "shell uptime"],
        &["install vim", "shell id", "environment LD_PRELOAD"],
    );
    decides(
        &author(&text, Some("shop")),
        &["install php-cli"],
        &["install php-fpm"],
    );
}

#[test]
fn a_urls_user_and_password_do_not_pass_for_its_host() {
    decides(
        &author(
            "urls: ['http://a.example:*/**', 'https://*.example/**']",
            None,
        ),
        &[
            "source http://a.example:81/x",
            "source https://me:word@b.example/x",
        ],
        &[
            "source http://a.example:81@b.test/x",
            "source https://b.example@b.test/x",
        ],
    );
}

#[test]
fn a_denial_names_the_rule_and_the_line_that_lifts_it() {
    let grant = call(
        &author(SHOP, Some("shop")),
        Origin::BuiltIn,
        json!([{"can": "install", "on": ["*"]}]),
        "{}",
    );
    assert_eq!(
        ask(&grant, "install nginx").unwrap_err().to_string(),
        "Denied by policy: module demo may not install nginx: tenant shop is limited to php-*.\n\
         To allow it, set tenants.shop.packages: [php-*, nginx]"
    );
    assert_eq!(
        ask(&grant, "install a\nb")
            .unwrap_err()
            .to_string()
            .lines()
            .count(),
        2
    );
}

#[test]
fn a_third_party_module_is_trusted_by_digest_or_signer_and_never_by_name() {
    let other = format!("digest: 'sha256:{}'", "0".repeat(64));
    let cases = [
        ("digest: 'DIGEST'", None, true),
        ("signer: acme", Some("acme"), true),
        ("signer: acme", None, false),
        (&other, Some("acme"), false),
        ("profile: standard", None, false),
    ];
    for (identity, signer, trusted) in cases {
        let text =
            format!("signers: {{acme: key}}\nmodules: {{demo: {{{identity}, write: [/a]}}}}");
        let origin = Origin::ThirdParty {
            signer: signer.map(str::to_owned),
        };
        let grant = call(
            &author(&text, None),
            origin,
            json!([{"can": "write", "on": ["/**"]}, {"can": "pillar", "on": ["*"]}]),
            "{}",
        );
        assert_eq!(ask(&grant, "write /a").is_ok(), trusted, "{identity}");
        decides(&grant, &[], &["write /b", "pillar a"]);
    }
}

#[test]
fn a_tenant_signs_only_its_names_for_its_days() {
    let grant = author(SHOP, Some("shop"));
    let signs = |key: &str, name: &str, days| {
        grant
            .check_signing(
                Path::new(key),
                Signing::Leaf {
                    names: &[name.to_owned()],
                    days,
                    extras: &[],
                },
            )
            .is_ok()
    };
    assert!(
        signs("/pki/ca.key", "WWW.shop.example", 90)
            && signs("/srv/shop/own.key", "bank.example", 999)
    );
    for (name, days) in [
        ("www.shop.example", 91),
        ("bank.example", 1),
        ("a.b.shop.example", 1),
        ("a@b.shop.example", 1),
    ] {
        assert!(!signs("/pki/ca.key", name, days), "{name}");
    }
    assert!(
        grant
            .check_signing(Path::new("/pki/ca.key"), Signing::Authority)
            .is_err()
    );
}

#[test]
fn the_profiles_cover_etc_differently() {
    let cases = [
        ("/etc/nginx.conf", 0o644, [true, false]),
        ("/etc/nginx.conf", 0o640, [true, true]),
        ("/etc/hosts", 0o644, [true, true]),
        ("/etc/ld.so.conf.d/a.conf", 0o644, [true, true]),
        ("/etc/hosts", 0o646, [false, false]),
        ("/etc/salt/minion", 0o644, [false, false]),
        ("/usr/bin/a", 0o2755, [true, false]),
    ];
    for (path, mode, expected) in cases {
        let path = Path::new(path);
        let site = Site {
            path,
            asked: path,
            is_folder: false,
            private_dirs: &[],
        };
        let allows = |grant: Grant| {
            grant
                .check_mode(path, mode, &grant.ceilings(&site, Holding::Other))
                .is_ok()
        };
        assert_eq!(
            [None, Some("shop")].map(|tenant| allows(author(SHOP, tenant))),
            expected,
            "{path:?} {mode:o}"
        );
    }
}
