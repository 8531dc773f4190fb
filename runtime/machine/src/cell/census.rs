//! What `/proc` says of the processes below a keeper.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::Path;

use rustix::process::{Pid, getpid, setpriority_process};

/// A process, or a zombie.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub pid: Pid,
    pub name: String,
    /// When it started, in clock ticks.
    pub born: u64,
    pub priority: i32,
    parent: i32,
    threads: u64,
    /// Its bytes in memory, with those that it shares.
    resident: u64,
}

impl Member {
    /// `None` if it has gone.
    pub fn read(pid: Pid) -> Option<Self> {
        let stat = read(pid, "stat")?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = fields.split_whitespace().collect();
        // By its number in proc(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
        Some(Self {
            pid,
            name: name.to_owned(),
            born: field(22)? as u64,
            priority: field(19)? as i32,
            parent: field(4)? as i32,
            threads: field(20)?.max(1) as u64,
            resident: field(24)? as u64 * rustix::param::page_size() as u64,
        })
    }

    /// Linux keeps a priority for each thread.
    pub fn set_priority(&self, priority: i32) {
        for (thread, _) in numbered(format!("/proc/{}/task", self.pid.as_raw_pid())) {
            let _ = setpriority_process(Some(thread), priority);
        }
    }

    /// Its memory that is no file's, with its part of what it shares.
    fn memory(&self) -> u64 {
        const SHARED_OUT: [&str; 3] = ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"];
        const WHOLE: [&str; 3] = ["RssAnon:", "RssShmem:", "VmSwap:"];
        // The first takes CAP_SYS_PTRACE, which a container may lack.
        let kibibytes = sum(self.pid, "smaps_rollup", &SHARED_OUT);
        let kibibytes = kibibytes.or_else(|| sum(self.pid, "status", &WHOLE));
        kibibytes.unwrap_or(0) << 10
    }
}

/// Finds descendants, again and again.
#[derive(Debug, Default)]
pub(super) struct Census {
    /// When each process started, by its ID and its folder's inode. One that is older than every keeper
    /// is not read again.
    births: HashMap<(Pid, u64), u64>,
}

impl Census {
    /// The processes below each of `keepers`, parents before their children.
    pub fn below(&mut self, keepers: &[Option<Pid>]) -> Vec<Vec<Member>> {
        let found = (keepers.iter().flatten()).filter_map(|&pid| Member::read(pid));
        let mut children = match found.map(|keeper| keeper.born).min() {
            Some(since) => self.by_parent(since),
            None => HashMap::new(),
        };
        let family = |keeper: &Option<Pid>| {
            let (mut family, mut next) = (Vec::<Member>::new(), 0);
            let mut parent = *keeper;
            while let Some(pid) = parent {
                family.extend(children.remove(&pid.as_raw_pid()).unwrap_or_default());
                parent = family.get(next).map(|member| member.pid);
                next += 1;
            }
            family
        };
        keepers.iter().map(family).collect()
    }

    /// The processes below this one.
    pub fn below_self(&mut self) -> Vec<Member> {
        self.below(&[Some(getpid())]).concat()
    }

    fn by_parent(&mut self, since: u64) -> HashMap<i32, Vec<Member>> {
        let known = std::mem::take(&mut self.births);
        let mut children = HashMap::<_, Vec<_>>::new();
        for key in numbered("/proc") {
            if let Some(&born) = known.get(&key).filter(|&&born| born < since) {
                self.births.insert(key, born);
            } else if let Some(member) = Member::read(key.0) {
                self.births.insert(key, member.born);
                children.entry(member.parent).or_default().push(member);
            }
        }
        children
    }
}

/// Fails unless `/proc` goes by the numbers that this process uses.
pub(super) fn check_proc() -> io::Result<()> {
    let own = std::process::id().to_string();
    match fs::read_link("/proc/self").is_ok_and(|link| link == Path::new(&own)) {
        true => Ok(()),
        false => Err(io::Error::other(
            "a tenant's programs need /proc, mounted for this PID namespace",
        )),
    }
}

/// How many processes and threads they are.
pub(super) fn tasks(members: &[Member]) -> u64 {
    members.iter().map(|member| member.threads).sum()
}

/// The bytes that they hold. Up to `room` it is a quick estimate, which errs upwards.
pub(super) fn memory(members: &[Member], room: u64) -> u64 {
    match members.iter().map(|member| member.resident).sum() {
        rough if rough <= room => rough,
        _ => members.iter().map(Member::memory).sum(),
    }
}

/// The bytes that this process holds.
pub(super) fn own_memory() -> u64 {
    sum(getpid(), "status", &["RssAnon:"]).unwrap_or(0) << 10
}

/// What a process and the children that it has reaped wrote, less what they removed before it reached a disk.
pub(super) fn written(pid: Pid) -> i64 {
    let text = read(pid, "io").unwrap_or_default();
    let count = |key| number(&text, key).unwrap_or(0) as i64;
    count("write_bytes:") - count("cancelled_write_bytes:")
}

/// The number after `key`, in a file of the kernel's that has one on each line.
pub(super) fn number(text: &str, key: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    let value = lines.find_map(|mut words| (words.next()? == key).then(|| words.next())?);
    value?.parse().ok()
}

fn sum(pid: Pid, file: &str, keys: &[&str]) -> Option<u64> {
    let text = read(pid, file)?;
    let numbers = keys.iter().filter_map(|key| number(&text, key));
    numbers.reduce(u64::saturating_add)
}

fn read(pid: Pid, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", pid.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The processes or threads in a folder of `/proc`, each with its inode.
fn numbered(folder: impl AsRef<Path>) -> impl Iterator<Item = (Pid, u64)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((pid, entry.ino()))
    })
}
