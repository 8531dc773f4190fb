//! What counts as a secret, where it is found, and how it is hidden.

use base64::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_secrets::{PrivateKeys, Secrets, mask_log};
use saltern_value::{Dict, Value, dict, list};

const PASSWORD: &str = "plum-Orchard-4471";

fn knowing(pillar: Dict) -> Secrets {
    let secrets = Secrets::default();
    secrets.learn(&pillar);
    secrets
}

fn finds(secrets: &Secrets, text: &str) -> bool {
    secrets.found_in(text.as_bytes())
}

fn is_secret_under(key: &str, value: &str) -> bool {
    let secrets = knowing(dict! { "app" => list![dict! { key => value }] });
    finds(&secrets, &format!("# settings\n{key} = {value}\n"))
}

#[test]
fn a_credential_is_known_by_the_name_of_its_key() {
    let names = "password Password PASSWORD passwd pass pw pwd passphrase db_password db-pass dbPassword \
        DBPASS rootpw bindpw secret client_secret clientSecret secret_key SECRET_KEY_BASE secret_id token \
        auth_token apiToken api_key apikey APIKey private_key privkey aws_secret_access_key psk \
        password_hash password2 old_password password_admin credentials tokens s3.key license_key \
        mail__password encryption_key";
    for name in names.split(' ') {
        assert!(is_secret_under(name, PASSWORD), "{name}");
    }
}

#[test]
fn a_setting_is_no_secret() {
    let settings = [
        ("password_authentication", "no"),
        ("PasswordAuthentication", "yes"),
        ("token_ttl", "3600"),
        ("token", "3000"),
        ("max_tokens", "100000"),
        ("ssl_key", "/etc/ssl/x.key"),
        ("ssl_key", "server.key"),
        ("private_key", "~/.ssh/id_rsa"),
        ("private_key", "id_ed25519"),
        ("private_key", "files/deploy"),
        ("password", "<your password>"),
        ("pin", "release o=Debian"),
        ("SSLCipherSuite", "HIGH:!PSK:!SRP:ECDHE+aRSA+SHA256"),
        ("privkey", "salt://keys/deploy"),
        ("password", "${DB_PASSWORD}"),
        ("password", "sdb://vault/db"),
        ("password", "required pam_unix.so sha512"),
        ("passwd", "files systemd"),
        ("passwd", "(&(objectClass=person)(uid=*))"),
        ("password_file", "Secret2024.dat"),
        ("password_encryption", "scram-sha-256"),
        ("secret_name", "Shop-Prod-2024"),
        ("smtp_sasl_password_maps", "hash:/etc/postfix/sasl_passwd"),
        ("proxy_pass", "backend4.example.com:12346"),
        ("ServerTokens", "ProductOnly"),
        ("passenger_package", "libnginx-mod-http-passenger"),
        ("public_key", "xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg="),
        (
            "key",
            "AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
        ),
        ("key", "1C61A2656FB57B7E4DE0F4C1FC918B335044912E"),
        ("keyserver", "keyserver.ubuntu.com"),
        ("token_url", "https://login.example/oauth2/token"),
    ];
    for (name, value) in settings {
        assert!(!is_secret_under(name, value), "{name}: {value}");
    }
}

#[test]
fn the_key_of_a_pair_is_a_name() {
    let pair = |key: &str, value: &str| dict! { "key" => key, "value" => value };
    let secrets = knowing(
        dict! { "set" => list![pair("X11Forwarding", "no"), pair("db.password", PASSWORD)] },
    );
    assert!(finds(&secrets, &format!("x {PASSWORD}")));
    assert!(!finds(&secrets, "X11Forwarding no"));
}

#[test]
fn a_credential_inside_another_value_is_a_secret() {
    let values: [Value; 5] = [
        format!("postgres://app:{PASSWORD}@db/app").into(),
        format!("https://example.org/feed?page=2&access_token={PASSWORD}").into(),
        list![format!("DB_PASSWORD={PASSWORD}")].into(),
        list![dict! { "name" => "DB_PASSWORD", "value" => PASSWORD }].into(),
        dict! { "passwords" => dict! { "alice" => PASSWORD } }.into(),
    ];
    for value in values {
        let secrets = knowing(dict! { "app" => &value });
        assert!(finds(&secrets, &format!("x{PASSWORD}x")), "{value}");
        assert!(!finds(&secrets, "postgres://app@db/app DB_PASSWORD alice"));
    }
}

#[test]
fn an_ordinary_word_is_a_secret_only_where_a_credential_stands() {
    let pillar = dict! {
        "db" => dict! { "password" => "postgres" },
        "wiki" => dict! { "user" => "mediawiki", "password" => "mediawiki" },
        "panel" => dict! { "password" => "admin" },
    };
    let secrets = knowing(pillar);
    for text in [
        "password = postgres",
        r#"{"dbPassword": "mediawiki"}"#,
        "define('DB_PASSWORD', 'admin');",
        "<password>admin</password>",
        "amqp://root:admin@mq/",
        "CREATE USER a IDENTIFIED BY 'admin';",
        "postgres\n",
    ] {
        assert!(finds(&secrets, text), "{text}");
    }
    for text in [
        "chown postgres:postgres /var/lib/postgresql",
        "user = mediawiki",
        "%admin ALL=(ALL) ALL",
        "password = administrator",
        "# password = admin",
    ] {
        assert!(!finds(&secrets, text), "{text}");
    }
}

#[test]
fn a_rare_word_is_a_secret_wherever_it_is_a_word() {
    let secrets =
        knowing(dict! { "password" => dict! { "value" => "hunterhunter" }, "pin" => 12345678 });
    assert!(finds(&secrets, "db:5432:app:app:hunterhunter"));
    assert!(finds(&secrets, "mysql -phunterhunter"));
    assert!(finds(&secrets, "unlock 12345678"));
    assert!(!finds(&secrets, "tr -dc 0123456789"));
}

#[test]
fn of_a_decrypted_text_only_the_telling_parts_are_secrets() {
    let script =
        format!("#!/bin/sh\nset -euo pipefail\nexport LANG=en_US.UTF-8\nexport KEY={PASSWORD}\n");
    let secrets = Secrets::default();
    for decrypted in [
        &script,
        "localhost",
        "www-data",
        "db1.example.org",
        "10.0.0.5",
        "#!/bin/bash",
    ] {
        secrets.add(decrypted.as_bytes());
    }
    assert!(finds(&secrets, &script.replace('\n', "\n    ")));
    assert!(finds(&secrets, &format!("a {PASSWORD}")));
    let other = "#!/bin/sh\n#!/bin/bash\nset -euo pipefail\nexport LANG=en_US.UTF-8\n\
        10.0.0.5 localhost db1.example.org www-data";
    assert!(!finds(&secrets, other));
}

#[test]
fn the_certificate_beside_a_key_is_no_secret() {
    let armoured = |kind: &str, byte: u8| {
        let body: Vec<u8> = (0..48).map(|at| byte.wrapping_mul(at)).collect();
        format!(
            "-----BEGIN {kind}-----\n{}\n-----END {kind}-----\n",
            BASE64_STANDARD.encode(body)
        )
    };
    let (key, certificate) = (armoured("PRIVATE KEY", 37), armoured("CERTIFICATE", 91));
    let secrets = knowing(dict! { "tls_key" => format!("{key}{certificate}") });
    assert!(finds(&secrets, &BASE64_STANDARD.encode(&key)));
    assert!(!finds(&secrets, &format!("# the chain\n{certificate}")));
}

#[test]
fn a_key_is_known_by_its_body_and_not_by_its_opening_line() {
    for kind in [
        "EC PRIVATE KEY",
        "PGP PRIVATE KEY BLOCK",
        "OpenVPN Static key V1",
    ] {
        let key = |body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----");
        assert!(
            Secrets::default()
                .mask(&key(&"9f2c".repeat(8)))
                .contains("--<secret>--"),
            "{kind}"
        );
        assert_eq!(Secrets::default().mask(&key("...")), key("..."));
    }
}

#[test]
fn the_policy_lists_keys_by_glob() {
    let pillar = dict! {
        "db" => dict! { "host" => "db1.example.org", "user" => "shopkeeper", "login" => "Plum471", "tls" => true },
        "sites" => list![dict! { "name" => "a", "deploy" => dict! { "hook" => PASSWORD } }],
    };
    let listing = |pattern: &str| {
        let secrets = Secrets::default();
        (secrets.learn_listed(&pillar, pattern), secrets)
    };
    for pattern in ["db:login", "*:login", "d?:log*", "**:login"] {
        assert!(finds(&listing(pattern).1, "x=Plum471"), "{pattern}");
    }
    for pattern in [
        "sites",
        "sites:0:deploy",
        "sites:*:deploy:hook",
        "sites:deploy:hook",
        "**:hook",
    ] {
        assert!(
            finds(&listing(pattern).1, &format!("x={PASSWORD}")),
            "{pattern}"
        );
    }
    for pattern in ["db", "db:*"] {
        assert!(
            !finds(&listing(pattern).1, "10.0.0.5 db1.example.org shopkeeper"),
            "{pattern}"
        );
    }
    for pattern in ["db:logni", "db:tls", "login", ""] {
        assert!(!listing(pattern).0, "{pattern}");
    }
}

#[test]
fn the_credentials_of_any_url_are_masked() {
    let secrets = Secrets::default();
    for (text, shown, recorded) in [
        (
            "get https://me:p@ss@host/a b",
            "get https://me:<secret>@host/a b",
            "get https://*@host/a b",
        ),
        (
            "https://ghp0aZ3kQ9xL2mV7nB4c@host/",
            "https://<secret>@host/",
            "https://*@host/",
        ),
        (
            "https://host/?a=1&token=abc#top",
            "https://host/?a=1&token=<secret>#top",
            "https://host/?a=1&token=*#top",
        ),
        (
            "ssh://git@host:22/a@b",
            "ssh://git@host:22/a@b",
            "ssh://git@host:22/a@b",
        ),
        (
            "git_|-a_|-http://h/?token=abc_|-latest",
            "git_|-a_|-http://h/?token=<secret>_|-latest",
            "git_|-a_|-http://h/?token=*_|-latest",
        ),
    ] {
        assert_eq!(
            (&*secrets.mask(text), &*secrets.mask_record(text)),
            (shown, recorded)
        );
    }
}

#[test]
fn a_result_is_masked_in_its_keys_and_in_what_a_secret_replaced() {
    let secrets = knowing(dict! { "passwords" => list![PASSWORD, "pear-Meadow-9902", "admin"] });
    let result = Value::from(dict! {
        format!("run {PASSWORD}") => 1,
        "run pear-Meadow-9902" => 2,
        "user" => "admin",
        "password" => dict! { "before" => "the last one", "after" => "admin" },
        "old" => dict! { "pw" => "the last one", "port" => 1 },
        "new" => dict! { "pw" => PASSWORD, "port" => 2 },
        "diff" => format!("- pw=the last one\n+ pw={PASSWORD}\n"),
        "bytes" => Value::Bytes(PASSWORD.as_bytes().into()),
    });
    let before = result.deep_copy();
    let expected = dict! {
        "run <secret>" => 1,
        "run <secret 2>" => 2,
        "user" => "admin",
        "password" => dict! { "before" => "<secret>", "after" => "<secret>" },
        "old" => dict! { "pw" => "<secret>", "port" => 1 },
        "new" => dict! { "pw" => "<secret>", "port" => 2 },
        "diff" => "- <secret>\n+ pw=<secret>\n",
        "bytes" => "<secret>",
    };
    assert_eq!(
        secrets.mask_value(&result, PrivateKeys::Masked),
        Value::from(expected)
    );
    assert_eq!(result, before);
}

#[test]
fn data_that_holds_itself_is_learnt_and_masked() {
    let pillar = dict! { "password" => PASSWORD };
    pillar.insert("again", list![pillar.clone()]);
    let secrets = knowing(pillar.clone());
    assert!(secrets.learn_listed(&pillar, "**:password"));
    let masked = secrets.mask_value(&pillar.into(), PrivateKeys::Masked);
    assert_eq!(
        masked.to_string(),
        "{'password': '<secret>', 'again': ['...']}"
    );
}

#[test]
fn the_log_is_masked_while_the_job_lasts() {
    let secrets = Secrets::for_job();
    secrets.add(b"quince-Garden-1203");
    assert_eq!(mask_log("a quince-Garden-1203"), "a <secret>");
    drop(secrets);
    assert_eq!(mask_log("a quince-Garden-1203"), "a quince-Garden-1203");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_password_is_found_in_each_form(odd in "[ -~äß€😀]{0,12}", user in "[a-z]{0,6}") {
        let password = format!("Plum{odd}4471x");
        let secrets = knowing(dict! { "password" => &password });
        let in_url: String = (password.bytes())
            .map(|byte| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            })
            .collect();
        let json = serde_json::to_string(&password).unwrap();
        for form in [
            serde_json::to_string(&json).unwrap(),
            json,
            format!("{:?}", Value::from(&password)),
            password.replace('\'', "''"),
            password.replace('\'', r"'\''"),
            password.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            in_url,
            BASE64_STANDARD.encode(format!("{user}:{password}\n")),
        ] {
            let text = format!("x = {form};");
            prop_assert!(finds(&secrets, &text), "{}", text);
            prop_assert!(!finds(&secrets, &secrets.mask(&text)), "{}", text);
        }
    }

    #[test]
    fn no_text_breaks_the_search(
        value in "(://|[@:=?&'\" \n%aZ9é-]|token|-----BEGIN PRIVATE KEY-----){0,24}",
        text in "(://|[@:=?&'\" \n%aZ9é-]|token|-----BEGIN PRIVATE KEY-----){0,24}",
    ) {
        let secrets = knowing(dict! { "password" => &value });
        secrets.add(value.as_bytes());
        let both = format!("{text}{value}{text}");
        secrets.mask_record(&both);
        let spans = secrets.spans(both.as_bytes());
        prop_assert!(spans.windows(2).all(|pair| pair[0].end < pair[1].start));
    }
}

#[test]
fn a_name_that_only_mentions_a_credential_closes_no_file() {
    for (key, value) in [
        ("passwd", "files mymachines systemd"),
        ("passwd", "files [SUCCESS=merge] sss"),
        ("seed_hosts", "es01-fra1-p1"),
        ("auth_servers", "dc01-ams3-p1"),
        ("ssl_key", "shop.example.com"),
        ("existingSecret", "shop-frontend"),
        ("PubkeyAcceptedKeyTypes", "ssh-ed25519,rsa-sha2-512"),
        (
            "key_exchange",
            "curve25519-sha256,diffie-hellman-group16-sha512",
        ),
        ("key_curve", "prime256v1"),
        ("auth_base", "OU=Users,DC=corp1,DC=example"),
        ("version_pin", "1.24.0-1"),
        ("php_pass", "127.0.0.1:9000"),
        ("password_hash", "argon2id"),
    ] {
        assert!(!is_secret_under(key, value), "{key}");
    }
    let listed = knowing(dict! { "passwd" => list!["files", "extrausers"] });
    assert!(!finds(&listed, "passwd: files extrausers"));
    let same = knowing(dict! { "dbuser" => "nextcloud", "dbpass" => "nextcloud" });
    assert!(!finds(&same, "root /var/www/nextcloud;"));
}

#[test]
fn a_password_that_a_person_chose_is_found_beside_its_name() {
    let phrase = "correct-horse-battery";
    for (pillar, secret) in [
        (dict! { "db_password_prod" => phrase }, phrase),
        (dict! { "password" => dict! { "prod" => phrase } }, phrase),
        (dict! { "credentials" => dict! { "db" => phrase } }, phrase),
        (
            dict! { "secrets" => dict! { "db" => "hunter2024" } },
            "hunter2024",
        ),
        (
            dict! { "env" => list!["DB_PASSWORD=hunter2024"] },
            "hunter2024",
        ),
        (dict! { "masterauth" => "hunter2024" }, "hunter2024"),
        (
            dict! { "password" => "/k3/Xq9vLm2RtY8wZp4NcB7" },
            "/k3/Xq9vLm2RtY8wZp4NcB7",
        ),
    ] {
        assert!(
            finds(&knowing(pillar), &format!("login {secret}\n")),
            "{secret}"
        );
    }
}
