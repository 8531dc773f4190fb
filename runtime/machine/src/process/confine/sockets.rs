//! The seccomp filter that leaves a program only the sockets whose ports Landlock judges.

use libc::sock_filter;

use crate::seccomp::{self, ALLOW, argument, mask, refuse, test, when};

/// The bits of a socket's type that are no flags.
const TYPE: u32 = 0xf;

/// Unless the tenant `has_ports`, the program gets no IP socket at all, and so asks no name server.
pub(super) fn filter(has_ports: bool) -> Option<Vec<sock_filter>> {
    // `other` is the answer if what is loaded is none of `values`.
    let one_of = |values: &[i32], steps: &[sock_filter], other| {
        let branches = values.iter().flat_map(|&value| when(value, steps));
        Vec::from_iter(branches.chain([refuse(other)]))
    };
    let protocols = [0, libc::IPPROTO_TCP, libc::IPPROTO_UDP];
    let protocol = [
        vec![argument(2)],
        one_of(&protocols, &[ALLOW], libc::EPROTONOSUPPORT),
    ]
    .concat();
    let types = one_of(
        &[libc::SOCK_STREAM, libc::SOCK_DGRAM],
        &protocol,
        libc::EACCES,
    );
    let internet = match has_ports {
        true => [vec![argument(1), mask(TYPE)], types].concat(),
        false => vec![refuse(libc::EACCES)],
    };
    let socket = [
        vec![argument(0)],
        when(libc::AF_UNIX, &[ALLOW]),
        when(libc::AF_NETLINK, &[ALLOW]),
        one_of(
            &[libc::AF_INET, libc::AF_INET6],
            &internet,
            libc::EAFNOSUPPORT,
        ),
    ];
    // TCP's Fast Open connects as it sends.
    let sending = |flags| {
        let opens = test(libc::BPF_JSET, libc::MSG_FASTOPEN as u32, (0, 1));
        [argument(flags), opens, refuse(libc::EOPNOTSUPP), ALLOW]
    };
    let steps = [
        seccomp::start()?,
        when(libc::SYS_socket, &socket.concat()),
        when(libc::SYS_sendto, &sending(3)),
        when(libc::SYS_sendmsg, &sending(2)),
        when(libc::SYS_sendmmsg, &sending(3)),
        // It makes sockets without a system call.
        when(libc::SYS_io_uring_setup, &[refuse(libc::ENOSYS)]),
        vec![ALLOW],
    ];
    Some(steps.concat())
}
