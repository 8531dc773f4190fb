//! What `policy check` warns of, and what `policy learn` prints.

use std::io;
use std::path::{Path, PathBuf};

use saltern_policy::{Capability, Lesson, Surroundings, Use, Verb};

use super::{DIGEST, policy};

/// Has the users `shop`, `blog` and `store`, which is another name for `shop`.
struct Machine(Vec<PathBuf>);

/// Each folder, its owner, and what lies in it.
const FOLDERS: &[(&str, u32, &[&str])] = &[
    ("/srv", 0, &["owned", "mixed", "filled"]),
    ("/srv/owned", 1000, &["old", "www"]),
    ("/srv/mixed", 0, &["a", "theirs"]),
    ("/srv/filled", 0, &["a", "b"]),
    ("/etc/motd.d", 0, &[]),
];

fn machine() -> Machine {
    Machine(vec!["/data/minion".into()])
}

impl Surroundings for Machine {
    fn own_folders(&self) -> &[PathBuf] {
        &self.0
    }

    fn user(&self, name: &str) -> Option<(u32, PathBuf)> {
        let users = [("shop", 1000), ("store", 1000), ("blog", 1001)];
        let (_, uid) = users.into_iter().find(|(own, _)| *own == name)?;
        Some((uid, Path::new("/home").join(name)))
    }

    fn list(&self, folder: &Path) -> io::Result<(u32, Vec<PathBuf>)> {
        let found = FOLDERS.iter().find(|(path, ..)| Path::new(path) == folder);
        let (_, owner, names) = found.ok_or(io::ErrorKind::NotFound)?;
        Ok((*owner, names.iter().map(|name| folder.join(name)).collect()))
    }
}

fn warnings(text: &str) -> String {
    let all = policy(text).unwrap().warnings(&machine());
    Vec::from_iter(all.into_iter().map(|it| it.message)).join("\n")
}

#[track_caller]
fn assert_warns(text: &str, words: Option<&str>) {
    let said = warnings(text);
    match words {
        Some(words) => assert!(said.contains(words), "{text}: {said}"),
        None => assert_eq!(said, "", "{text}"),
    }
}

#[test]
fn what_amounts_to_root_draws_a_warning_and_its_neighbour_none() {
    const SIGN: &str = "sign: [{ca: /ca/key, names: [a]}]";
    for (keys, words) in [
        (
            "write: [/srv/shop/**, /etc/shop/**, /opt/shop/**, /home/shop/**]",
            None,
        ),
        (
            "write: [/var/log/shop-*.log, /run/shop/**, /data/**], services: [shop]",
            None,
        ),
        ("write: [/etc/default/shop]", Some("init scripts")),
        (
            "write: [/etc/nginx/sites-enabled/shop]",
            Some("starts as root"),
        ),
        ("write: ['/etc/r*/shop']", Some("amounts to root")),
        ("write: [/usr/share/**]", Some("programs")),
        ("write: [/etc/ssl/certs/**]", Some("trusts")),
        ("write: [/var/log/**]", Some("common folder")),
        ("write: ['/opt/*/bin']", Some("common folder")),
        ("write: [/home/blog/www/**]", Some("logins")),
        ("write: [/data/minion/top.sls]", Some("the minion's own")),
        ("mounts: [/etc/sudoers.d]", Some("sudo")),
        (
            "read: [/etc, /etc/passwd, /dev/urandom, /proc/meminfo]",
            None,
        ),
        ("read: [/proc/**]", Some("is read as root")),
        (SIGN, None),
        (&format!("{SIGN}, use_keys: [/ca/**]"), Some("key of a CA")),
        ("services: [{'*': [status]}]", None),
        ("services: [{'*': [start]}]", Some("amounts to root")),
        ("groups: [www-data]", None),
        ("groups: ['do*']", Some("docker")),
    ] {
        assert_warns(&format!("tenants: {{shop: {{user: shop, {keys}}}}}"), words);
    }
    for (text, words) in [
        ("write: [/srv/**]", Some("commands allows them all")),
        (
            "write: []\ncommands: ['*']",
            Some("commands allows them all"),
        ),
        ("write: [/srv/**]\ncommands: [id]", None),
        ("write: [/**, /etc/salt/policy.d/**]", None),
        (
            "modules: {m: {digest: DIGEST, write: [/data/**]}}",
            Some("the minion's own"),
        ),
    ] {
        assert_warns(text, words);
    }
}

#[test]
fn what_two_tenants_share_draws_a_warning() {
    for (shop, blog, words) in [
        ("user: shop", "user: blog", None),
        ("user: shop", "user: store", Some("act as the other")),
        (
            "services: [{nginx: [reload]}]",
            "services: [{nginx: [reload, start]}]",
            None,
        ),
        (
            "services: [nginx.service]",
            "services: [{nginx: [status]}]",
            Some("may stop it"),
        ),
        (
            "services: ['php*']",
            "services: ['*-fpm']",
            Some("may stop it"),
        ),
        (
            "packages: [(none), 'php-*']",
            "packages: [(none), redis]",
            None,
        ),
        (
            "packages: ['php-*']",
            "packages: [php-cli]",
            Some("may remove it"),
        ),
        ("write: ['/data/shop-*']", "write: ['/data/blog-*']", None),
        ("read: [/data/**]", "write: [/data/blog/**]", None),
        (
            "read: [/data/blog/db]",
            "write: [/data/blog/**]",
            Some("tenant blog"),
        ),
        (
            "write: [/data/b/top.sls]",
            "file_roots: [/data/b]",
            Some("tenant blog"),
        ),
        (
            "sign: [{ca: /k, names: ['*.shop.test']}]",
            "sign: [{ca: /k, names: [shop.test]}]",
            None,
        ),
        (
            "sign: [{ca: /k, names: ['*.test']}]",
            "sign: [{ca: /k, names: [blog.test]}]",
            Some("same names"),
        ),
    ] {
        assert_warns(
            &format!("tenants: {{shop: {{{shop}}}, blog: {{{blog}}}}}"),
            words,
        );
    }
}

fn used(capability: Capability, object: &str) -> Use {
    Use {
        module: None,
        is_library: false,
        capability,
        object: object.into(),
        verb: None,
        signed: None,
    }
}

fn lesson(used: &[Use]) -> Lesson<'_> {
    Lesson {
        used,
        tenant: Some("shop"),
        module: None,
        is_addition: true,
        is_exact: false,
    }
}

/// The items that are learned for the tenant `shop`, without their comments.
fn items(used: &[Use]) -> Vec<String> {
    let known = policy("tenants: {shop: {user: shop}, blog: {write: [/data/sites/blog/**]}}");
    let yaml = known.unwrap().learn(&lesson(used), &machine());
    let items = yaml
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- "));
    items
        .map(|item| item.split("  #").next().unwrap().to_owned())
        .collect()
}

#[test]
fn a_folder_stands_for_its_paths_only_if_it_gives_nothing_of_anothers() {
    for (paths, entries) in [
        ("/srv/new/a /srv/new/b/c", "/srv/new/**"),
        ("/srv/new/deep/a /srv/new/deep/b", "/srv/new/deep/**"),
        ("/srv/new /srv/new/deep/a", "/srv/new/**"),
        (
            "/srv/owned/www/a /etc/shop/a.conf",
            "/etc/shop/** /srv/owned/www/**",
        ),
        ("/srv/filled/a /srv/filled/b", "/srv/filled/**"),
        ("/srv/mixed/a /srv/mixed/b", "/srv/mixed/a /srv/mixed/b"),
        ("/srv/a /var/log/a", "/srv/a /var/log/a"),
        (
            "/etc/motd.d/a /etc/nginx/sites/a",
            "/etc/motd.d/a /etc/nginx/sites/a",
        ),
        (
            "/data/sites/a /data/minion/b",
            "/data/minion/b /data/sites/a",
        ),
    ] {
        let writes = paths.split(' ').map(|path| used(Capability::Write, path));
        assert_eq!(items(&Vec::from_iter(writes)).join(" "), entries, "{paths}");
    }
    let reads = ["/srv/filled/a", "/srv/filled/b", "/srv/missing/a"];
    let reads = reads.map(|path| used(Capability::Read, path));
    assert_eq!(items(&reads), ["/srv/filled/**", "/srv/missing/a"]);
}

#[test]
fn a_service_gets_only_the_verbs_that_were_used() {
    let control = |name, verb| Use {
        verb: Some(verb),
        ..used(Capability::Service, name)
    };
    let all = [
        used(Capability::ServiceStatus, "nginx"),
        control("nginx.service", Verb::Reload),
        control("nginx", Verb::Start),
        used(Capability::ServiceStatus, "redis"),
    ];
    assert_eq!(
        items(&all),
        ["{nginx: [reload, start]}", "{redis: [status]}"]
    );
}

#[test]
fn a_learned_line_that_amounts_to_root_says_so() {
    let all = [used(Capability::Write, "/etc/cron.d/shop")];
    let known = policy("tenants: {shop: {user: shop}}").unwrap();
    let learned = known.learn(&lesson(&all), &machine());
    let start = "tenants:\n  shop:\n    write:\n      - /etc/cron.d/shop  # warning: ";
    assert!(
        learned.starts_with(start) && learned.contains("cron jobs"),
        "{learned}"
    );
}

#[test]
fn a_librarys_entry_has_no_digest_and_keeps_the_probes() {
    let all = [Use {
        module: Some(("shop".into(), DIGEST.into())),
        is_library: true,
        ..used(Capability::Connect, "tcp://db:1")
    }];
    let known =
        policy("trust: [salt]\nmodules: {shop: {digest: DIGEST, probes: ['tcp://db:1']}}").unwrap();
    let whole = Lesson {
        tenant: None,
        is_addition: false,
        ..lesson(&all)
    };
    let entry =
        "modules:\n  shop:\n    connect:\n      - 'tcp://db:1'\n    probes: ['tcp://db:1']\n";
    let learned = known.learn(&whole, &machine());
    assert!(
        learned.starts_with("trust: [salt]\n") && learned.ends_with(entry),
        "{learned}"
    );
    let module = Some("shop");
    assert_eq!(known.learn(&Lesson { module, ..whole }, &machine()), entry);
}
