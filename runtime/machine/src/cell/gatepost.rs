//! Posting a program's [`Gate`] in its keeper, which lasts as long as the program does.
//!
//! The job sends the keeper two files with an order: the program's [`Reach`], and its `/etc/hosts` if it has
//! one of its own. Only the program can make the listener, and so it passes through the job as well.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::thread::Builder;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::net::{Gate, Reach};

/// How long a name's addresses are taken to hold, for a program that runs on.
const FRESH: Duration = Duration::from_secs(30);

const SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// Sends one byte, and descriptors with it. It makes system calls only.
pub(crate) fn send(socket: impl AsFd, byte: u8, files: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(files));
    let (byte, flags) = ([byte], SendFlags::NOSIGNAL);
    sendmsg(socket, &[IoSlice::new(&byte)], &mut control, flags)?;
    Ok(())
}

/// Takes what [`send`] sent. The byte is 0 if the other end has closed.
pub(crate) fn receive(socket: impl AsFd) -> io::Result<(u8, Vec<OwnedFd>)> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); SPACE]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut byte)],
        &mut control,
        flags,
    )?;
    let files = control.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(files) => Some(files),
        _ => None,
    });
    Ok((byte[0], files.flatten().collect()))
}

/// The keeper's part, with the listener and the two files.
pub(super) fn open(files: Vec<OwnedFd>) -> io::Result<()> {
    let mut files = files.into_iter();
    let (listener, reach) = (files.next().zip(files.next())).ok_or(io::ErrorKind::InvalidInput)?;
    let reach: Reach = serde_json::from_str(&io::read_to_string(File::from(reach))?)?;
    let reach = Arc::new(Mutex::new(reach));
    let gate = Gate::new(listener.into(), Some(reach.clone()));
    Builder::new().spawn(move || {
        // A program can keep this thread busy, so it does without the keeper's priority.
        let _ = rustix::process::setpriority_process(None, 0);
        gate.serve(|_| Ok(()));
    })?;
    if let Some(hosts) = files.next().map(File::from) {
        Builder::new().spawn(move || keep_fresh(&reach, &hosts))?;
    }
    Ok(())
}

fn keep_fresh(reach: &Mutex<Reach>, hosts: &File) {
    loop {
        std::thread::sleep(FRESH);
        let old = reach.lock().clone();
        let new = old.renewed();
        let mut reach = reach.lock();
        *reach = new;
        // If it fails, the old addresses are still allowed.
        let _ = reach.write_hosts(hosts);
    }
}
