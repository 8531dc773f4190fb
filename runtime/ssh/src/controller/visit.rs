//! One call of a function on one target: giving the order, and being its master until it is done.

use std::time::Duration;

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_minion::STATE_OPTIONS;
use saltern_value::{Dict, List, Value, dict};
use tracing::level_filters::LevelFilter;

use super::connection::{Connection, Event};
use super::files;
use super::log::Log;
use super::pillar::Asker;
use super::shared::Shared;
use super::shell::unexpected;
use super::{Answer, Controller, bootstrap};
use crate::digest::read_part;
use crate::failure::quote;
use crate::wire::{self, Frame, Kind, Order};
use crate::{Failure, Host};

/// The master's options that a target's minion starts from. Any other may hold a secret.
const INHERITED: [&str; 8] = [
    "pillar_merge_lists",
    "pillar_source_merging_strategy",
    "pillarenv",
    "pillarenv_from_saltenv",
    "saltenv",
    "saltern_limits",
    "state_aggregate",
    "failhard",
];

/// How many bytes one target may put in the mine.
const MINE_ALLOWANCE: usize = 4 << 20;

/// Salt's `retcode` for a run in which a state failed.
const STATE_FAILURE: i32 = 2;

/// Why a target is visited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// For the operator's job.
    Job,
    /// To fill its share of the mine, for another target that is waiting.
    Mine,
}

/// Calls a function on `host`.
pub(super) fn run(
    controller: &Controller,
    host: &Host,
    purpose: Purpose,
    (function, args, kwargs): (&str, &[Value], &Dict),
) -> Result<Answer, Failure> {
    let (shared, config) = (controller.shared()?, &controller.options.config);
    let options = minion_options(config, host);
    let master_options = given(config, &STATE_OPTIONS);
    master_options.edit(|all| all.retain(|name, _| !options.contains(name)));
    let roots = shared
        .files
        .environments()
        .into_iter()
        .map(|it| (it, List::default()));
    master_options.insert("file_roots", roots.collect::<Dict>());
    let order = Order {
        jid: controller.options.jid.clone()
            + if purpose == Purpose::Mine {
                "_mine"
            } else {
                ""
            },
        operator: shared.operator.clone(),
        function: function.to_owned(),
        args: args.to_vec(),
        kwargs: kwargs.clone(),
        options: options.clone(),
        master_options,
        modules: shared.modules.clone(),
        policy: shared.policy.to_value(),
        key: shared.key_for(host)?,
        keeps_apart: host.thin_dir.is_some(),
        wipe: host.wipe,
        pulse: (host.timeout / 4).clamp(Duration::from_millis(250), Duration::from_secs(15)),
        log_level: LevelFilter::current().to_string(),
    };
    let order = Frame::new(Kind::Order, 0, order.into_value()).encode();
    let order = order.map_err(|error| Failure::cannot("send the job", error))?;

    let mut connection = bootstrap::start(controller, shared, host)?;
    connection.begin_job();
    connection.send(&order)?;
    if purpose == Purpose::Mine {
        connection.hurry(host.timeout, Failure::Silent(host.timeout));
    }
    let mut visit = Visit {
        controller,
        shared,
        asker: Asker {
            host,
            options: &options,
            kwargs,
            labels: &controller.labels,
        },
        purpose,
        log: Log::new(&host.id),
        mine_left: MINE_ALLOWANCE,
    };
    let answer = visit.serve(&mut connection);
    match (answer, connection.reason_to_stop()) {
        (answer, None) => answer.inspect(|_| _ = connection.close()),
        // What the states have done is worth more to the operator than the bare reason.
        (Ok(Answer::Returned { value, retcode }), Some(reason))
            if function.starts_with("state.") =>
        {
            tracing::error!("{}: {reason}", host.id);
            let retcode = if retcode == 0 { STATE_FAILURE } else { retcode };
            Ok(Answer::Returned { value, retcode })
        }
        (_, Some(reason)) => Err(reason),
    }
}

fn given(config: &Config, names: &[&str]) -> Dict {
    let names = names.iter().filter(|name| config.is_set(name));
    names.map(|name| (*name, config.get(name))).collect()
}

fn minion_options(config: &Config, host: &Host) -> Dict {
    let options = given(config, &INHERITED).deep_copy();
    options.update(&host.minion_opts.deep_copy());
    for (name, entries) in [
        ("grains", Some(&host.grains)),
        ("mine_functions", host.mine_functions.as_ref()),
    ] {
        if let Some(entries) = entries.filter(|it| !it.is_empty()) {
            let all = options
                .get(name)
                .and_then(Value::into_dict)
                .unwrap_or_default();
            all.update(entries);
            options.insert(name, all);
        }
    }
    options.insert("id", &host.id);
    options
}

struct Visit<'a> {
    controller: &'a Controller,
    shared: &'a Shared,
    asker: Asker<'a>,
    purpose: Purpose,
    log: Log<'a>,
    mine_left: usize,
}

impl Visit<'_> {
    fn serve(&mut self, connection: &mut Connection<'_>) -> Result<Answer, Failure> {
        loop {
            let Frame { kind, number, body } = match connection.next()? {
                Event::Frame(frame) => frame,
                Event::Said(said) => {
                    let noise = connection.take_noise();
                    return Err(Failure::Crashed(quote(&format!("{noise}\nit {said}"))));
                }
                event => return Err(unexpected(connection, event, Failure::Crashed)),
            };
            let malformed = || Failure::Protocol(format!("a frame {kind:?} is malformed"));
            match kind {
                Kind::Log => self.log.relay(body.as_bytes().ok_or_else(malformed)?),
                Kind::Question => {
                    let Some([Value::Str(command), load]) =
                        body.items().and_then(|it| <[_; 2]>::try_from(it).ok())
                    else {
                        return Err(malformed());
                    };
                    let reply = (self.answer(&command, &load))
                        .and_then(|reply| Frame::new(Kind::Reply, number, reply).encode())
                        .or_else(|why| Frame::new(Kind::Refusal, number, why).encode());
                    connection.send(&reply.map_err(Failure::Controller)?)?;
                }
                _ => return wire::read_outcome(&body).ok_or_else(malformed),
            }
        }
    }

    /// All that a target can have the controller do is here.
    fn answer(&mut self, command: &str, load: &Value) -> Result<Value, String> {
        if let Some(answer) = self.shared.files.answer(command, load) {
            return answer;
        }
        let share = || self.shared.mine.share(self.asker.host);
        let interpreter = || {
            self.shared
                .interpreter(&load.get("binary").unwrap_or_default().to_str())
        };
        match command {
            "_pillar" => self.pillar(load),
            // Two hosts could otherwise wait for each other.
            "_mine_get" if self.purpose == Purpose::Mine => Ok(Dict::new().into()),
            "_mine_get" => {
                let (found, lacking) =
                    self.shared
                        .mine
                        .get(self.controller, self.asker.host, load)?;
                for name in lacking {
                    let message = format!(
                        "The mine has no {name}: it is in no mine_functions of those hosts"
                    );
                    self.log.say("WARNING", &message);
                }
                Ok(found.into())
            }
            "_mine" => {
                let size = msgpack::encode(load).map_or(usize::MAX, |bytes| bytes.len());
                let left = self.mine_left.checked_sub(size);
                let results = load
                    .get("data")
                    .and_then(Value::into_dict)
                    .unwrap_or_default();
                let most = MINE_ALLOWANCE >> 20;
                let left =
                    left.ok_or_else(|| format!("A target may put {most} MiB in the mine"))?;
                share().results.update(&results);
                self.mine_left = left;
                Ok(true.into())
            }
            "_mine_delete" => Ok(share()
                .results
                .remove(&*load.get("fun").unwrap_or_default().to_str())
                .is_some()
                .into()),
            "_mine_flush" => {
                share().results.edit(|all| all.clear());
                Ok(true.into())
            }
            "_minion_event" => {
                let tag = quote(&load.get("tag").unwrap_or_default().to_str());
                self.log.say(
                    "WARNING",
                    &format!("The event {tag} goes nowhere: there is no master"),
                );
                Ok(true.into())
            }
            wire::INTERPRETER => Ok(interpreter()?.digest().into()),
            wire::INTERPRETER_PART => {
                let packed = interpreter()?.packed().map_err(|it| it.to_string())?;
                let part = read_part(&packed.file, files::offset(load), 4 * files::PART);
                Ok(Value::from(&part.map_err(|it| it.to_string())?[..]))
            }
            _ => Err(format!(
                "Over SSH there is no master for {}: a target has only its files, its pillar and the mine",
                quote(command)
            )),
        }
    }

    fn pillar(&self, load: &Value) -> Result<Value, String> {
        let (pillar, secrets) = self.asker.render(&self.shared.minion, load)?;
        if self.purpose == Purpose::Mine {
            let grains = &self.shared.mine.share(self.asker.host).grains;
            grains.edit(|all| all.clear());
            grains.update(&self.asker.grains(load));
            // As in salt-ssh, the master's count where neither the roster nor the pillar has that name.
            let masters = self.controller.options.config.get("mine_functions");
            let both = [masters, pillar.get("mine_functions")].map(Option::unwrap_or_default);
            let entries = |functions: Value| match functions.items() {
                Some(names) => names.into_iter().map(|name| (name, Value::None)).collect(),
                None => functions.into_dict().unwrap_or_default(),
            };
            let all: Dict = both.into_iter().flat_map(|it| entries(it).iter()).collect();
            pillar.insert("mine_functions", all);
        }
        Ok(dict! { "pillar" => pillar, "secrets" => secrets }.into())
    }
}
