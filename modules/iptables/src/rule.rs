//! From Salt's arguments to a rule's options.

use saltern_sdk::{Map, Result, Value, ValueExt, bail, process};

/// The options of targets, which iptables knows only after `--jump`, in the order that Salt writes them.
const OF_TARGETS: &str = "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask \
    del-set ecn-tcp-remove exist expevents gateway hash-init hashmode helper label local-node log-ip-options log-level \
    log-prefix log-tcp-options log-tcp-sequence log-uid map-set mask mss new nfmask nflog-group nflog-prefix \
    nflog-range nflog-threshold nodst notrack on-ip on-port or-mark or-tos persistent queue-balance queue-bypass \
    queue-num random random-fully rateest-ewmalog rateest-interval rateest-name reject-with restore restore-mark \
    sack-perm save-mark selctx set-class set-dscp set-dscp-class set-mark set-mss set-tos set-xmark strip-options \
    timeout timestamp to to-destination to-ports to-source total-nodes tproxy-mark ttl-dec ttl-inc ttl-set type \
    ulog-cprange ulog-nlgroup ulog-prefix ulog-qthreshold wscale xor-mark xor-tos zone zone-orig zone-reply dst-pfx \
    hl-dec hl-inc hl-set hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd \
    hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple led-always-blink led-delay led-trigger-id \
    queue-cpu-fanout src-pfx to-port addr and-mask delude honeypot or-mask prefix reset reuse set-mac shift static \
    tarpit tname ttl";

/// A rule's matches and target.
#[derive(Default)]
pub struct Rule {
    /// As iptables is given them.
    pub words: Vec<String>,
    /// Each option with its value, as a comment shows them.
    shown: Vec<String>,
}

impl Rule {
    /// Puts the options in an order in which each follows the extension that defines it.
    pub fn build(mut options: Map) -> Result<Self> {
        // The minion adds these to a function's named arguments.
        options.retain(|name, _| !name.starts_with("__pub_"));
        if let Some(target) = options.shift_remove("target") {
            options.insert("jump".into(), target);
        }
        let mut rule = Self::default();
        rule.add_matches(&mut options)?;
        let of_target = OF_TARGETS
            .split(' ')
            .filter_map(|name| Some((name, options.shift_remove(name)?)));
        let of_target = Vec::from_iter(of_target);
        for (name, value) in &options {
            let dashes = if name.len() == 1 { "-" } else { "--" };
            rule.add(&format!("{dashes}{name}"), value)?;
        }
        for (name, value) in of_target {
            match text(&value) {
                text if text.contains(char::is_whitespace) => {
                    rule.add_quoted(&format!("--{name}"), text)
                }
                text => rule.add_words(&format!("--{name}"), &text)?,
            }
        }
        Ok(rule)
    }

    fn add_matches(&mut self, options: &mut Map) -> Result<()> {
        // The `policy` match has a `--proto` of its own.
        let is_ipsec = options.get("match").is_some_and(|name| name == "policy");
        let mut take = |name: &str| options.shift_remove(name);
        let (proto, protocol) = (take("proto"), take("protocol"));
        let (protocol, ipsec) = if is_ipsec {
            (protocol, proto)
        } else {
            (proto.or(protocol), None)
        };
        let has_protocol = protocol.is_some();
        for (flag, value) in [("-i", take("if")), ("-o", take("of")), ("-p", protocol)] {
            self.add_given(flag, value)?;
        }
        for name in take("match")
            .as_ref()
            .map(text)
            .unwrap_or_default()
            .split_terminator(',')
        {
            self.add_words("-m", name)?;
            if matches!(name.trim(), "pknock" | "quota2" | "recent") {
                self.add_given("--name", take("name_"))?;
            }
        }
        self.add_given("--proto", ipsec)?;
        for set in take("match-set").as_ref().map_or(&[][..], items) {
            self.add_words("-m", "set")?;
            self.add("--match-set", set)?;
        }
        if let Some(states) = take("connstate") {
            self.load("state")?;
            self.add("--state", &states)?;
        }
        self.add_given("--dport", take("dport"))?;
        self.add_given("--sport", take("sport"))?;
        for name in ["dports", "sports"] {
            let Some(ports) = take(name) else { continue };
            if self.load("multiport")? && !has_protocol {
                bail!("Error: protocol must be specified");
            }
            self.add(&format!("--{name}"), &ports)?;
        }
        if let Some(comment) = take("comment") {
            self.load("comment")?;
            self.add_quoted("--comment", comment.to_text());
        }
        self.add_given("--match-set", take("set").filter(Value::is_true))
    }

    /// Loads a match unless it is loaded, and says whether it did.
    fn load(&mut self, extension: &str) -> Result<bool> {
        let is_new = !self.words.windows(2).any(|pair| pair == ["-m", extension]);
        if is_new {
            self.add_words("-m", extension)?;
        }
        Ok(is_new)
    }

    fn add_given(&mut self, flag: &str, value: Option<Value>) -> Result<()> {
        value.map_or(Ok(()), |value| self.add(flag, &value))
    }

    /// Adds an option, which a `!` or `not` before its value, or before any item of it, negates.
    fn add(&mut self, flag: &str, value: &Value) -> Result<()> {
        let written = Vec::from_iter(items(value).iter().map(text));
        let bare = Vec::from_iter(written.iter().map(|item| without_negation(item)));
        if bare != written {
            self.add_words("!", "")?;
        }
        self.add_words(flag, &bare.join(","))
    }

    /// Adds an option whose value may be several words, as in `--tcp-flags SYN,ACK SYN`.
    fn add_words(&mut self, flag: &str, value: &str) -> Result<()> {
        self.words.push(flag.to_owned());
        self.words.extend(process::split(value)?);
        self.shown
            .push(format!("{flag} {value}").trim_end().to_owned());
        Ok(())
    }

    /// Adds an option whose value is one word, whatever is in it.
    fn add_quoted(&mut self, flag: &str, value: String) {
        self.shown.push(format!(
            "{flag} \"{}\"",
            value.replace('\\', r"\\").replace('"', "\\\"")
        ));
        self.words.extend([flag.to_owned(), value]);
    }

    /// The rule as one would type it.
    pub fn text(&self) -> String {
        self.shown.join(" ")
    }
}

fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A value as iptables takes it: nothing for `None`, and a list with commas.
fn text(value: &Value) -> String {
    let given = items(value).iter().filter(|item| !item.is_null());
    Vec::from_iter(given.map(Value::to_text)).join(",")
}

/// `not` negates unless it only begins a word, as in the user `notary`.
fn without_negation(value: &str) -> &str {
    let after_not = value
        .strip_prefix("not")
        .filter(|rest| !rest.starts_with(|c: char| c.is_ascii_lowercase()));
    value
        .strip_prefix('!')
        .or(after_not)
        .map_or(value, str::trim_start)
}
