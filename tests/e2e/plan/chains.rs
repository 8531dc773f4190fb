//! A plan of any chain of file states says what the real run then does, and leaves no trace.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::plan;
use crate::support::{Minion, Result, trials};

pub fn trials() -> Vec<Trial> {
    trials![equal_the_real_run: [Debian]]
}

/// Each round's states work on what the rounds before it left.
const ROUNDS: u64 = 4;
const STATES: usize = 150;

/// `/etc` is a bind mount from a disk, `/srv` a tmpfs, and `/opt` a part of the root. `/mnt` shows a
/// folder of `/srv` again.
const MOUNTS: &str = "
    cp -a /etc etc && mount --bind etc /etc
    mount -t tmpfs -o mode=0755 tmpfs /srv
    mkdir /etc/app /srv/app /opt/app /srv/frozen
    mount --bind /srv/app /mnt
    echo 'key = frozen' | tee /srv/frozen/a /dev/shm/bound /srv/bound >/dev/null
    mount --bind -o ro /srv/frozen /srv/frozen
    mount --bind /dev/shm/bound /srv/bound && rm /dev/shm/bound
";

const FOLDERS: [&str; 3] = ["/etc/app", "/srv/app", "/opt/app"];

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
        let bits = mix(
            mix(self.0, 30, 0xBF58_476D_1CE4_E5B9),
            27,
            0x94D0_49BB_1331_11EB,
        );
        (bits ^ bits >> 31) as usize % sides
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.roll(choices.len())]
    }

    fn folder(&mut self) -> String {
        format!("{}/{}", self.pick(&FOLDERS), self.pick(&["d", "e", "d/e"]))
    }

    /// There are few, so that the states meet.
    fn file(&mut self) -> String {
        match self.roll(16) {
            0 => self.pick(&["/srv/bound", "/srv/frozen/a"]).into(),
            1..5 => format!("{}/a", self.folder()),
            _ => format!("{}/{}", self.pick(&FOLDERS), self.pick(&["a", "b", "c"])),
        }
    }

    fn state(&mut self, number: usize) -> Value {
        let (file, other, folder) = (self.file(), self.file(), self.folder());
        let line = format!("key = {}", self.roll(4));
        let mode = self.pick(&["0644", "0644", "0640", "0600", "0755"]);
        let user = self.pick(&["root", "root", "daemon"]);
        let (function, mut arguments) = match self.roll(20) {
            0..4 => (
                "managed",
                json!({"contents": line, "mode": mode, "user": user, "makedirs": true}),
            ),
            4 => ("managed", json!({"source": other})),
            5 => (
                "managed",
                json!({"contents_pillar": "password", "mode": mode}),
            ),
            6 => (
                "managed",
                json!({"contents": line, "check_cmd": format!("cmp -s {other}")}),
            ),
            7 | 8 => (
                "replace",
                json!({"pattern": "= .*", "repl": format!("= {number}"), "backup": false}),
            ),
            9 => ("append", json!({"text": line})),
            10 => (
                "keyvalue",
                json!({"key": "key", "value": number, "separator": " = "}),
            ),
            11 => ("symlink", json!({"target": other, "force": true})),
            12 => ("hardlink", json!({"target": other, "force": true})),
            13 => ("copy", json!({"source": other, "force": true})),
            14 => ("rename", json!({"source": other, "force": true})),
            15 => ("rename", json!({"name": folder, "source": self.folder()})),
            16 => (
                "directory",
                json!({"name": folder, "user": user, "makedirs": true, "recurse": ["user"]}),
            ),
            17 => (
                "recurse",
                json!({"name": folder, "source": "salt://tree", "clean": true}),
            ),
            18 => ("absent", json!({"name": folder})),
            _ => ("absent", json!({})),
        };
        if arguments["name"].is_null() {
            arguments["name"] = file.into();
        }
        let (other, earlier) = (self.file(), format!("s{}", self.roll(number.max(1))));
        match self.roll(14) {
            0 => arguments["onlyif"] = format!("test -f {other}").into(),
            1 => arguments["unless"] = format!("grep -q '= [12]' {other}").into(),
            2 => arguments["creates"] = other.into(),
            3 => arguments["onlyif"] = format!("test -e /mnt/{}", self.pick(&["a", "d"])).into(),
            4 if number > 0 => arguments["onchanges"] = json!([earlier]),
            5 if number > 0 => arguments["require"] = json!([earlier]),
            6 if number > 0 => arguments["onfail"] = json!([earlier]),
            _ => {}
        }
        let pairs = arguments.as_object().into_iter().flatten();
        let list: Value = pairs.map(|(name, value)| json!({name: value})).collect();
        json!({format!("file.{function}"): list})
    }
}

/// What a review says of each path, with the digest of its bytes.
fn disk(minion: &Minion) -> Result<BTreeMap<String, String>> {
    let listing = minion.sh("find /etc/app /srv /opt/app -printf '%p %04m %u:%g %y %l' \
         \\( -type f -printf ' ' -exec sh -c 'cksum <$0' {} \\; -o -printf '\\n' \\)")?;
    let entries = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(entries
        .map(|(path, rest)| (path.into(), rest.into()))
        .collect())
}

/// It shows any write, to the minion's cache and journal too. A dry run takes the lock, and journals its
/// conditions and denials.
fn traces(minion: &Minion) -> Result<String> {
    minion.sh(
        "find /etc /srv /opt/app /tmp /var/tmp -xdev ! -name 'saltern-test-*' -printf '%p %i %C@\\n' -o -prune
         find ../run -type f ! -name state.lock ! -path '*/journal/*' -printf '%p %i %C@\\n'
         find ../run -path '*/journal/*' \\( -name '*.data' -o -path '*/unfinished/*' \\)
         cat ../run/var/cache/salt/minion/journal/*.jsonl | grep -c '\"steps\":\\[{' || true",
    )
}

fn equal_the_real_run() -> Result<()> {
    let minion = Minion::in_debian(&[])?;
    minion.sh(MOUNTS)?;
    minion.pillar("password: correct-horse-battery")?;
    minion.file("tree/a", "key = tree\n")?;
    minion.file("tree/e/b", "key = leaf\n")?;
    let seeds = std::env::var("SALTERN_TEST_SEEDS").map_or(Ok(1), |it| it.parse())?;
    let mut seen = BTreeMap::<_, usize>::new();

    for seed in 0..seeds * ROUNDS {
        let mut dice = Dice(seed);
        let line = |number| format!("s{number}: {}\n", dice.state(number));
        let sls: String = (0..STATES).map(line).collect();
        minion.file("main.sls", &sls)?;
        minion.call(&["state.apply", "main", "test=True"])?;
        let (before, untouched) = (disk(&minion)?, traces(&minion)?);
        let review = plan(&minion, &sls)?;
        assert_eq!(traces(&minion)?, untouched, "seed {seed}");

        let real = minion.call(&["state.apply", "main"])?;
        assert_eq!(real.states().count(), STATES, "{real}");
        let mut results: Vec<_> = real.value.as_object().into_iter().flatten().collect();
        results.sort_by_key(|(_, state)| state["__run_num__"].as_u64());
        for (tag, done) in results {
            let planned = &review.value["states"][tag];
            let facts = |state: &Value| {
                json!([
                    state["changes"],
                    state["result"] == false,
                    state["outcome"],
                    state["warnings"]
                ])
            };
            let why = format!("seed {seed}, {tag}\nplanned: {planned:#}\ndone: {done:#}");
            assert_eq!(facts(planned), facts(done), "{why}");
            assert_eq!(planned["__plan__"]["predicted"], Value::Null, "{why}");
            let kind = match done["outcome"].as_str() {
                Some(_) => "denied",
                None if done["result"] == false => "failed",
                None if done["changes"] == json!({}) => "unchanged",
                None => "changed",
            };
            *seen.entry(kind).or_default() += 1;
        }
        check_files(&review.value["files"], &before, &disk(&minion)?, seed);
    }
    assert!(seen.len() == 4 && seen["changed"] > STATES, "{seen:?}");
    Ok(())
}

/// The review lists each path that came or went, and what it says of a path is so.
fn check_files(
    files: &Value,
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
    seed: u64,
) {
    let files = files.as_array().into_iter().flatten();
    let listed: BTreeMap<_, _> = files
        .filter_map(|it| Some((it["path"].as_str()?, it)))
        .collect();
    for path in before.keys().chain(after.keys()) {
        let action = listed.get(&**path).and_then(|file| file["action"].as_str());
        match (before.contains_key(path), after.contains_key(path)) {
            (false, _) => assert_eq!(action, Some("add"), "seed {seed}: {path}"),
            (_, false) => assert_eq!(action, Some("remove"), "seed {seed}: {path}"),
            _ => assert!(
                matches!(action, None | Some("change")),
                "seed {seed}: {path}"
            ),
        }
    }
    for (path, file) in listed.iter().filter(|(_, it)| it["action"] != "remove") {
        let [mode, user, group] = ["mode", "user", "group"].map(|key| file["new"][key].as_str());
        let said = format!("{} {}:{} ", mode.unwrap(), user.unwrap(), group.unwrap());
        assert!(
            after[*path].starts_with(&said),
            "seed {seed}: {path} is {}: {file}",
            after[*path]
        );
    }
}
