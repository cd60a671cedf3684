//! The seccomp filters. A system call that is not listed fails with `ENOSYS`, as on an older kernel,
//! so one that Linux gains later opens no hole. Neither do io_uring and the x32 calls.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

use super::calls::{self, Abi};

/// These stay within the sandbox's processes and their descriptors, only read, or are checked by
/// Landlock, as `mknod` and `ptrace` are. Not every machine has every name.
const ALLOWED: &str = "\
    brk mmap mmap2 munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall \
    munlockall membarrier memfd_create pkey_alloc pkey_free pkey_mprotect get_mempolicy \
    set_mempolicy mbind \
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek _llseek close \
    close_range dup dup2 dup3 pipe pipe2 fcntl fcntl64 ioctl flock fsync fdatasync sync syncfs \
    sync_file_range ftruncate ftruncate64 fallocate fadvise64 fadvise64_64 readahead sendfile \
    sendfile64 splice tee copy_file_range \
    fstat fstat64 stat64 lstat64 fstatat64 statfs statfs64 fstatfs fstatfs64 getdents getdents64 \
    getcwd chdir fchdir umask mknod mknodat getxattr lgetxattr fgetxattr listxattr llistxattr \
    flistxattr \
    poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 epoll_create epoll_create1 \
    epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 signalfd signalfd4 inotify_init \
    inotify_init1 inotify_add_watch inotify_rm_watch \
    socketcall socketpair sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg shutdown getsockname getpeername \
    getsockopt \
    clone fork vfork execve execveat exit exit_group wait4 waitid waitpid ptrace prctl arch_prctl \
    seccomp personality set_tid_address set_thread_area get_thread_area set_robust_list rseq futex \
    futex_time64 futex_waitv restart_syscall setpgid \
    getpid getppid gettid getpgid getpgrp getsid getuid geteuid getgid getegid getuid32 geteuid32 \
    getgid32 getegid32 getresuid getresgid getresuid32 getresgid32 getgroups getgroups32 capget \
    setuid setgid setreuid setregid setresuid setresgid setuid32 setgid32 setreuid32 setregid32 \
    setresuid32 setresgid32 \
    getrlimit ugetrlimit setrlimit prlimit64 getrusage getpriority setpriority getcpu sched_yield \
    sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler sched_get_priority_max \
    sched_get_priority_min uname sysinfo getrandom \
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait \
    rt_sigtimedwait_time64 sigaction sigprocmask sigreturn sigaltstack pause \
    time times gettimeofday clock_gettime clock_gettime64 clock_getres clock_getres_time64 \
    nanosleep clock_nanosleep clock_nanosleep_time64 alarm getitimer setitimer timer_create \
    timer_delete timer_getoverrun timer_gettime timer_gettime64 timer_settime timer_settime64 \
    timerfd_create timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64";

/// Listed only so that they fail with the error that programs expect.
const FORBIDDEN: &str = "socket connect bind listen accept accept4 setsid";
const UNSUPPORTED: &str = "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr";

/// Others change a file's attributes, or type on a terminal.
const HARMLESS_IOCTLS: [libc::Ioctl; 8] = [
    libc::TCGETS,
    libc::TCGETS2,
    libc::TIOCGWINSZ,
    libc::TIOCGPGRP,
    libc::FIONREAD,
    libc::FIONBIO,
    libc::FIOCLEX,
    libc::FIONCLEX,
];

/// A 32-bit glibc makes its socket calls through one, whose other arguments a filter cannot see. These are the numbers of
/// those that are allowed with any: `getsockname`, `getpeername`, `shutdown`, `getsockopt`, and sending and receiving.
const HARMLESS_SOCKETCALLS: [u32; 12] = [6, 7, 9, 10, 11, 12, 13, 15, 16, 17, 19, 20];

const F_SETOWN_EX: i32 = 15;

/// A call, and the tests of its arguments that must all hold for it to match.
type Case = (&'static str, Vec<(u8, SeccompCmpOp, u32)>);

pub struct Filters {
    /// Hands calls to the supervisor.
    pub notifying: BpfProgram,
    /// In the order in which to install them. Where several refuse a call, the last one's error wins.
    pub refusing: [BpfProgram; 4],
}

impl Filters {
    pub fn new() -> Result<Self, String> {
        Filters::compile()
            .map_err(|error| format!("there is no seccomp filter for {ARCH}: {error}"))
    }

    fn compile() -> Result<Self, BackendError> {
        use SeccompAction::{Allow, Errno, Trace};
        let error = |number: i32| Errno(number as u32);
        let refusing = |number, cases: Vec<Case>| program(|_| cases.clone(), error(number), Allow);
        let supervised = |abi| Vec::from_iter(calls::names(abi).map(|name| (name, Vec::new())));
        let known = |abi| [always(ALLOWED), supervised(abi)].concat();
        let other_ioctl = HARMLESS_IOCTLS.map(|request| (1, SeccompCmpOp::Ne, request as u32));

        // seccompiler has no action for notifying, so another stands in for it.
        let mut notifying = program(supervised, Trace(0), Allow)?;
        for instruction in &mut notifying {
            if *instruction == statement(libc::BPF_RET, libc::SECCOMP_RET_TRACE) {
                instruction.k = libc::SECCOMP_RET_USER_NOTIF;
            }
        }
        let refusing = [
            program(known, Allow, error(libc::ENOSYS))?,
            refusing(libc::EPERM, reaching_out())?,
            refusing(libc::ENOTSUP, always(UNSUPPORTED))?,
            refusing(libc::ENOTTY, vec![("ioctl", other_ioctl.into())])?,
        ];
        Ok(Filters {
            notifying,
            refusing,
        })
    }
}

fn always(names: &'static str) -> Vec<Case> {
    Vec::from_iter(names.split_whitespace().map(|name| (name, Vec::new())))
}

/// The calls that reach the network or other processes, for all arguments or for some.
fn reaching_out() -> Vec<Case> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let has = |argument, bit: i32| (argument, MaskedEq(bit as u64), bit as u32);
    let mut cases = always(FORBIDDEN);
    cases.extend([
        (
            "socketcall",
            HARMLESS_SOCKETCALLS.map(|call| (0, Ne, call)).into(),
        ),
        ("socketpair", vec![(0, Ne, libc::AF_UNIX as u32)]),
        // A datagram can be sent to any address, even from one of a pair.
        ("socketpair", vec![has(1, libc::SOCK_DGRAM)]),
        // With a listener of its own, it could answer its calls itself.
        (
            "seccomp",
            vec![has(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)],
        ),
        ("prlimit64", vec![(0, Ne, 0)]),
        ("sched_setaffinity", vec![(0, Ne, 0)]),
        ("setpriority", vec![(0, Ne, 0)]),
        ("setpriority", vec![(1, Ne, 0)]),
    ]);
    let escapes = [libc::CLONE_NEWUSER, libc::CLONE_PARENT];
    cases.extend(escapes.map(|flag| ("clone", vec![has(0, flag)])));
    for name in ["fcntl", "fcntl64"] {
        // These have the kernel signal a process, or hold up whoever opens a file.
        let commands = [libc::F_SETOWN, F_SETOWN_EX, libc::F_SETLEASE];
        cases.extend(commands.map(|command| (name, vec![(1, Eq, command as u32)])));
        let set_flags = (1, Eq, libc::F_SETFL as u32);
        cases.push((name, vec![set_flags, has(2, libc::O_ASYNC)]));
    }
    cases
}

/// seccompiler's programs begin by loading the ABI, comparing it, and killing the process if it is
/// another. Here each but the last goes on to the next one instead.
fn program(
    cases: impl Fn(Abi) -> Vec<Case>,
    on_match: SeccompAction,
    otherwise: SeccompAction,
) -> Result<BpfProgram, BackendError> {
    let mut whole = BpfProgram::new();
    for &abi in Abi::ALL.iter().rev() {
        let (rules, machine) = (rules(abi, cases(abi))?, TargetArch::try_from(ARCH)?);
        let filter = SeccompFilter::new(rules, otherwise.clone(), on_match.clone(), machine)?;
        let mut part = BpfProgram::try_from(filter)?;
        let kill = statement(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS);
        assert_eq!(part[2], kill, "seccompiler's programs begin otherwise");
        if abi == Abi::I386 {
            part[1].k = Abi::AUDIT_I386;
        }
        if !whole.is_empty() {
            part[2] = statement(libc::BPF_JMP | libc::BPF_JA, part.len() as u32 - 3);
        }
        whole.splice(..0, part);
    }
    Ok(whole)
}

fn rules(abi: Abi, cases: Vec<Case>) -> Result<BTreeMap<i64, Vec<SeccompRule>>, BackendError> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (name, tests) in cases {
        let Some(number) = abi.number(name) else {
            continue;
        };
        let conditions = tests.into_iter().map(|(argument, comparison, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.into())
        });
        let conditions: Vec<_> = conditions.collect::<Result<_, _>>()?;
        let alternatives = rules.entry(number.into()).or_default();
        if !conditions.is_empty() {
            alternatives.push(SeccompRule::new(conditions)?);
        }
    }
    Ok(rules)
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_misspelt() {
        let cases = [always(ALLOWED), always(UNSUPPORTED), reaching_out()].concat();
        let names = (cases.iter().map(|case| case.0)).chain(calls::names(Abi::Host));
        // That one is AArch64's.
        for name in names.filter(|&name| name != "fstatat") {
            let exists = Abi::ALL.iter().any(|abi| abi.number(name).is_some());
            assert!(exists, "{name}");
        }
    }
}
