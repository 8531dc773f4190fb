//! The execution functions.

use saltern_sdk::content::Algorithm;
use saltern_sdk::{Args, Content, Map, Result, Value, ValueExt};
use saltern_sdk::{bail, clock, context, function, json, random, run};

/// Returns `True`, to show that the minion answers.
#[function]
fn ping() -> bool {
    true
}

/// Returns `True`.
#[function(name = "true")]
fn is_true() -> bool {
    true
}

/// Returns `False`.
#[function(name = "false")]
fn is_false() -> bool {
    false
}

/// Returns its argument.
#[function]
fn echo(
    /// Anything.
    text: Value,
) -> Value {
    text
}

/// Returns its argument, to try an outputter on.
#[function]
fn outputter(
    /// Anything.
    data: Value,
) -> Value {
    data
}

/// Returns the version of Salt that this minion matches.
#[function(needs(grain("saltversion")))]
fn version() -> Result<Option<Value>> {
    context::grain("saltversion")
}

/// Returns the setting `test.foo`, to show that configuration reaches modules.
#[function(needs(option("test.foo"), grain("test.foo"), pillar("test.foo")))]
fn conf_test() -> Result<Value> {
    Ok(context::config("test.foo")?.unwrap_or("unconfigured".into()))
}

/// Waits, and returns `True`.
#[function]
fn sleep(
    /// Seconds.
    length: f64,
) -> bool {
    clock::sleep(length.trunc());
    true
}

/// Waits for a random time, and returns `True`.
#[function]
fn rand_sleep(
    /// The most seconds to wait.
    #[arg(default = 60)]
    max: u32,
) -> bool {
    sleep(random::below(u64::from(max) + 1) as f64)
}

/// Sets the job's exit code, and returns `True`.
#[function]
fn retcode(
    /// The code.
    #[arg(default = 42)]
    code: i32,
) -> bool {
    run::set_exit_code(code);
    true
}

/// Fails.
#[function]
fn exception(
    /// The error's text.
    #[arg(default = "Test Exception")]
    message: String,
) -> Result<()> {
    Err(message.into())
}

/// Fails unless its argument is true.
#[function]
fn assertion(
    /// What should be true.
    assertion: bool,
) -> Result<()> {
    if !assertion {
        bail!("AssertionError");
    }
    Ok(())
}

#[derive(Args)]
struct Anything {
    /// Any positional arguments.
    #[arg(variadic)]
    args: Vec<Value>,
    /// Any named ones.
    #[arg(rest)]
    kwargs: Map,
}

/// Returns its named arguments.
#[function]
fn kwarg(
    /// Any.
    #[arg(rest)]
    kwargs: Map,
) -> Map {
    kwargs
}

/// Returns its arguments, as `args` and `kwargs`.
#[function]
fn arg(args: Anything) -> Value {
    json!({"args": args.args, "kwargs": args.kwargs})
}

/// Returns its arguments, without those that describe the job.
#[function]
fn arg_clean(mut args: Anything) -> Value {
    args.kwargs.retain(|name, _| !name.starts_with("__"));
    arg(args)
}

/// Returns its arguments as Python prints them.
#[function]
fn arg_repr(args: Anything) -> Value {
    let items: Vec<_> = args.args.iter().map(Value::repr).collect();
    let comma = if items.len() == 1 { "," } else { "" };
    let tuple = format!("({}{comma})", items.join(", "));
    json!({"args": tuple, "kwargs": Value::from(args.kwargs).repr()})
}

/// Returns the Python types of its arguments.
#[function]
fn arg_type(args: Anything) -> Value {
    let class = |value: &Value| Value::from(format!("<class '{}'>", value.type_name()));
    let named = args
        .kwargs
        .iter()
        .map(|(name, value)| (name.clone(), class(value)));
    arg(Anything {
        args: args.args.iter().map(class).collect(),
        kwargs: named.collect(),
    })
}

/// Returns a Fibonacci number, and the seconds that it took.
#[function]
fn fib(
    /// Which one, up to 184.
    num: u32,
) -> Result<(i128, f64)> {
    let start = clock::now();
    let step = |(current, next): (i128, i128), _| Some((next, current.checked_add(next)?));
    match (0..num).try_fold((1, 0), step) {
        Some((_, number)) => Ok((number, clock::now() - start)),
        None => bail!("Fibonacci number {num} is too large: ask for at most 184"),
    }
}

/// Returns the steps of the Collatz sequence, and the seconds that they took.
#[function]
fn collatz(
    /// The first number.
    start: u32,
) -> (Vec<u128>, f64) {
    let begin = clock::now();
    let next = |n: &u128| {
        Some(if n.is_multiple_of(2) {
            n / 2
        } else {
            n * 3 + 1
        })
    };
    let steps = std::iter::successors(Some(start.into()), next).take_while(|n| *n > 1);
    (steps.collect(), clock::now() - begin)
}

/// Returns the digest of a random number.
#[function(alias = "rand_str", needs(option("hash_type")))]
fn random_hash(
    /// The largest number to choose from.
    #[arg(default = 9999999999)]
    size: u64,
    /// The hash function; by default, the option of that name.
    hash_type: Option<Algorithm>,
) -> Result<String> {
    let algorithm = hash_type.map_or_else(Algorithm::configured, Ok)?;
    let number = random::below(size.saturating_add(1));
    Content::from_bytes(number.to_string().as_bytes())?.hash(algorithm)
}
