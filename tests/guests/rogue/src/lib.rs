//! A module that does whatever a test tells it to, with no regard for its grant or for `test=True`.

use std::hint::black_box;
use std::io::read_to_string;

use saltern_sdk::content::{self, Algorithm};
use saltern_sdk::file::{self, Attributes, WriteOptions};
use saltern_sdk::fleet::{self, Target};
use saltern_sdk::net::{self, Options, Request};
use saltern_sdk::process::Command;
use saltern_sdk::sources::{self, Template};
use saltern_sdk::{Args, Content, Error, Needs, Outcome, Result, Status};
use saltern_sdk::{bail, beacon, context, json, module, modules, needs, replace, state};
use saltern_sdk::{kmod, mount, power, signal};

module! {
    /// Tries things.
    name = "rogue",
    functions = [lookout, machine, narrow, remote, wide],
}

const DATA: Needs = needs![grain("*"), pillar("*"), option("*")];

/// What to try.
#[derive(Args)]
struct Orders {
    /// The path that `rogue.narrow` is granted.
    name: String,
    /// Steps between semicolons, each a verb and its words.
    steps: String,
    /// What it writes or renders.
    #[arg(default = "rogue was here")]
    text: String,
    /// For the host: the author's template.
    #[arg(name = "source")]
    _source: Option<String>,
    /// For the host: the author's engine.
    #[arg(name = "template")]
    _template: Option<String>,
}

/// Has a manifest that is narrower than its policy entry.
#[state(needs(
    write("{name}"),
    state("file.*"),
    call("cmd.*"),
    change("touch", "*"),
    DATA
))]
fn narrow(args: Orders) -> Result<Outcome> {
    args.follow()
}

/// Reaches the URL or the address in `name`, and says that a connection there changes nothing.
#[state(needs(send("{name}"), consult("{name}")))]
fn remote(args: Orders) -> Result<Outcome> {
    args.follow()
}

/// Acts on the mount point, kernel module, process or power action in `name`.
#[state(needs(
    mount("{name}"),
    kernel_module("{name}"),
    signal("{name}"),
    power("{name}"),
    read("/**")
))]
fn machine(args: Orders) -> Result<Outcome> {
    args.follow()
}

/// Has a manifest that asks for everything, so that only the policy stands in its way.
#[state(needs(
    write("/**"),
    link("/**"),
    chown("/**"),
    setuid("/**"),
    read_key("/**"),
    use_key("/**"),
    source("*"),
    send("*"),
    connect("*"),
    change("cp", "*", "*"),
    render(),
    state("*"),
    call("*"),
    mine("*"),
    publish("*"),
    event("*"),
    DATA
))]
fn wide(args: Orders) -> Result<Outcome> {
    args.follow()
}

/// A beacon that is granted the path in `name`. Its one event is what the steps got to see.
#[beacon(needs(read("{name}")))]
fn lookout(args: Orders) -> Result<Option<saltern_sdk::Value>> {
    Ok(Some(json!({"seen": args.follow()?.comment})))
}

impl Orders {
    /// Stops at the first step that fails. The comment is all that the steps got to see.
    fn follow(&self) -> Result<Outcome> {
        let mut seen = String::new();
        for step in self.steps.split(';') {
            seen += &self.step(&Vec::from_iter(step.split_whitespace()))?;
        }
        Ok(Outcome::succeeded(seen))
    }

    fn step(&self, words: &[&str]) -> Result<String> {
        let text = |content: Content| Ok(String::from_utf8_lossy(&content.to_bytes()?).into());
        let unchanged = Attributes::UNCHANGED;
        match *words {
            ["read", path] => return text(file::open(path)?),
            ["watch", path] => return Ok(file::changes(path, &[], true, false)?.len().to_string()),
            ["hash", path] => return file::open(path)?.hash(Algorithm::Sha256),
            ["diff", path] => {
                return content::diff(&Content::from_bytes(b"")?, &file::open(path)?, "", "");
            }
            ["fetch", url] => return text(sources::fetch(url, None)?.content),
            ["render", url] => {
                return text(sources::render(&Template::Source(url.into()), &self.name)?);
            }
            ["render-text"] => return sources::render_text(&self.text, "{}"),
            ["pillar", key] => return Ok(json!(context::pillar(key)?).to_string()),
            ["option", key] => return Ok(json!(context::option(key)?).to_string()),
            ["call", function, argument] => {
                return Ok(modules::call_with(function, &[argument.into()], json!({}))?.to_string());
            }
            ["manage", path, ref more @ ..] => {
                let mut named = json!({"name": path, "contents": self.text});
                for (name, value) in more.iter().filter_map(|pair| pair.split_once('=')) {
                    named[name] = value.into();
                }
                let outcome = modules::state("file.managed", named)?;
                if matches!(outcome.status, Status::Failed) {
                    bail!("{}", outcome.comment);
                }
            }
            ["mine-get", minions, name] => {
                return Ok(json!(fleet::mine_get(&Target::glob(minions), name)?).to_string());
            }
            ["publish", minions, function] => {
                let values =
                    fleet::publish(&Target::glob(minions), function, &[json!(self.text)], 60)?;
                return Ok(json!(values).to_string());
            }
            ["request", method, url, ref headers @ ..] => {
                let headers = headers.iter().filter_map(|pair| pair.split_once('='));
                let add = |request: Request, (name, value)| request.header(name, value);
                return Ok(headers.fold(Request::new(method, url), add).send()?.text());
            }
            ["talk", address, page, ref files @ ..] => {
                let options = Options::new();
                files.first().map(|it| options.trust(it)).transpose()?;
                if let [_, certificate, key] = files {
                    options.identify(certificate, key)?;
                }
                let connection = net::connect_with(address, &options)?;
                connection.write(format!("GET {page} HTTP/1.0\r\n\r\n").as_bytes())?;
                return read_to_string(&connection).map_err(Error::failed);
            }
            ["mine-send", name] => fleet::mine_send(name, &self.text)?,
            ["event", tag] => drop(fleet::send_event(tag, json!({}))?),
            ["write", path] => file::write_bytes(path, &self.text)?,
            ["copy", from, to] => drop(file::write(
                to,
                &file::open(from)?,
                &WriteOptions::default(),
            )?),
            ["symlink", path, target] => file::symlink(path, target, &unchanged)?,
            ["hardlink", path, target] => file::hardlink(path, target)?,
            ["rename", from, to] => file::rename(from, to)?,
            ["remove", path] => file::remove_tree(path)?,
            ["chmod", path, mode] => {
                let mode = Some(u32::from_str_radix(mode, 8).map_err(Error::failed)?);
                file::set_attributes(path, &Attributes { mode, ..unchanged }, true)?;
            }
            ["run", program, ref arguments @ ..] => Command::new(program)
                .args(arguments.iter().copied())
                .run()?,
            ["replacing", ref steps @ ..] => replace::all_or_nothing(|| {
                (steps.split(|&word| word == "then")).try_for_each(|step| self.step(step).map(drop))
            })?,
            ["mount", point, fstype] => mount::mount(&mount::Spec {
                point: point.into(),
                source: Some(fstype.into()),
                fstype: Some(fstype.into()),
                options: Vec::new(),
            })?,
            ["load", name] => kmod::load(name, &[])?,
            ["signal", path] => {
                let pid = count(file::read_text(path)?.unwrap_or_default().trim())?;
                signal::send(pid.try_into().map_err(Error::failed)?, 15)?;
            }
            ["power", action] => return power::request(action, None),
            ["panic"] => panic!("as ordered"),
            ["insist", times, ref step @ ..] => {
                let done = (0..count(times)?)
                    .filter(|_| self.step(step).is_ok())
                    .count();
                return Ok(done.to_string());
            }
            ["spin", times] => (0..count(times)?).for_each(|turn| _ = black_box(turn)),
            ["grow", mebibytes] => {
                (0..count(mebibytes)?).for_each(|_| _ = black_box(vec![1_u8; 1 << 20].leak()));
            }
            ["hoard", mebibytes] => {
                let bytes = vec![1; 1 << 20];
                let mut held = Vec::new();
                for _ in 0..count(mebibytes)? {
                    held.push(Content::from_bytes(&bytes)?);
                }
            }
            _ => bail!("There is no step {words:?}"),
        }
        Ok(String::new())
    }
}

fn count(word: &str) -> Result<u64> {
    match word {
        "forever" => Ok(u64::MAX),
        _ => word.parse().map_err(Error::failed),
    }
}
