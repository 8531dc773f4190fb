//! This machine's sockets.

use std::net::SocketAddr;

use saltern_sdk::process::which;
use saltern_sdk::{Needs, Result, Value, function, json, needs};

use super::kernel_address;
use crate::{kernel_table, record, rows, tool};

pub const TCP: Needs = needs![read("/proc/net/tcp", "/proc/net/tcp6")];

const ESTABLISHED: &str = "01";

/// The near and far end of each TCP connection.
pub fn established() -> Result<Vec<(SocketAddr, SocketAddr)>> {
    let end = |text: &str| {
        let (address, port) = text.split_once(':')?;
        let port = u16::from_str_radix(port, 16).ok()?;
        Some(SocketAddr::new(
            kernel_address(address)?.to_canonical(),
            port,
        ))
    };
    let table = kernel_table("/proc/net/tcp")? + &kernel_table("/proc/net/tcp6")?;
    let connection = |words: Vec<&str>| match words[..] {
        [_, near, far, ESTABLISHED, ..] => end(near).zip(end(far)),
        _ => None,
    };
    Ok(rows(&table).filter_map(connection).collect())
}

/// The established TCP connections, numbered from 0.
#[function(name = "network.active_tcp", needs(TCP))]
fn active_tcp() -> Result<Value> {
    let describe = |(near, far): (SocketAddr, SocketAddr)| {
        json!({
            "local_addr": near.ip(), "local_port": near.port(),
            "remote_addr": far.ip(), "remote_port": far.port(),
        })
    };
    let numbered = established()?.into_iter().map(describe).enumerate();
    Ok(json!({"$map": Vec::from_iter(numbered)}))
}

/// Each TCP and UDP socket, with its program. It needs `netstat` or `ss`.
#[function(
    name = "network.netstat",
    needs(probe("netstat", "-tulpnea"), probe("ss", "-tulpnea"))
)]
fn netstat() -> Result<Vec<Value>> {
    let (program, socket): (_, fn(&[&str]) -> _) = match which("netstat")? {
        Some(_) => ("netstat", from_netstat),
        None => ("ss", from_ss),
    };
    let text = tool(program).arg("-tulpnea").read()?;
    let sockets = rows(&text).filter(|words| matches!(words[0], "tcp" | "tcp6" | "udp" | "udp6"));
    Ok(sockets.filter_map(|words| socket(&words)).collect())
}

const ENDS: &str = "proto recv-q send-q local-address remote-address";

fn from_netstat(words: &[&str]) -> Option<Value> {
    let (ends, rest) = words.split_at_checked(5)?;
    // A UDP socket has a state only if it is connected.
    let state = rest.first().filter(|word| word.parse::<u32>().is_err());
    let owner = rest.iter().skip(state.iter().count());
    let names = format!("{ENDS} user inode program");
    let mut socket = record(&names, ends.iter().chain(owner).copied());
    if words[0].starts_with("tcp") {
        socket["state"] = (*state?).into();
    }
    Some(socket)
}

fn from_ss(words: &[&str]) -> Option<Value> {
    let [protocol, state, received, sent, near, far, ref rest @ ..] = *words else {
        return None;
    };
    let field = |name: &str| rest.iter().find_map(|word| word.strip_prefix(name));
    let mut socket = record(ENDS, [protocol, received, sent, near, far]);
    if protocol == "tcp" {
        socket["state"] = if state == "ESTAB" {
            "ESTABLISHED"
        } else {
            state
        }
        .into();
    }
    socket["user"] = field("uid:").map_or(0.into(), Value::from);
    socket["inode"] = field("ino:").map_or(0.into(), Value::from);
    let program = field("users:").and_then(|users| users.split('"').nth(1));
    socket["program"] = program.unwrap_or_default().into();
    Some(socket)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_programs_name_a_sockets_owner() {
        let words = |line: &'static str| Vec::from_iter(line.split(' '));
        let udp = from_netstat(&words("udp 0 0 ::1:5 ::1:53 ESTABLISHED 7 99 12/dig")).unwrap();
        assert_eq!([&udp["user"], &udp["program"]], ["7", "12/dig"]);
        let line = r#"tcp ESTAB 0 0 [::1]:5 [::1]:22 users:(("ssh",pid=12,fd=3)) uid:7 ino:99 <->"#;
        let tcp = from_ss(&words(line)).unwrap();
        assert_eq!([&tcp["user"], &tcp["program"]], ["7", "ssh"]);
        assert_eq!(tcp["state"], "ESTABLISHED");
    }
}
