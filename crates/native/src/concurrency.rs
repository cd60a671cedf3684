//! The part of a native build that plays threads, devices and the network, for a program that has any of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lodestone_cases::{BugKind, Device, Manifest, Record, SymbolicArguments};

const SOURCE: &str = concat!(
    include_str!("../c/schedule.c"),
    include_str!("../c/threads.c"),
    include_str!("../c/devices.c"),
    include_str!("../c/peers.c"),
    include_str!("../c/sockets.c"),
    include_str!("../c/messages.c"),
    include_str!("../c/waiting.c"),
    include_str!("../c/names.c")
);

/// The functions that those files wrap, and the sleeps of `outside.c`.
const WRAPPED: &str = "pthread_create pthread_join pthread_once sched_yield pause sigwait \
    pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock pthread_mutex_unlock \
    pthread_spin_lock pthread_spin_trylock pthread_spin_unlock flockfile ftrylockfile funlockfile \
    pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_tryrdlock pthread_rwlock_trywrlock \
    pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock pthread_rwlock_unlock \
    pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_cond_signal pthread_cond_broadcast \
    pthread_barrier_init pthread_barrier_wait sem_wait sem_trywait sem_timedwait sem_post sem_getvalue \
    thrd_create thrd_join thrd_yield thrd_sleep mtx_lock mtx_trylock mtx_timedlock mtx_unlock \
    cnd_wait cnd_timedwait cnd_signal cnd_broadcast call_once __cxa_guard_acquire __cxa_guard_release \
    sleep usleep nanosleep clock_nanosleep \
    socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername setsockopt getsockopt \
    recv recvfrom recvmsg send sendto sendmsg readv writev poll ppoll select pselect epoll_ctl epoll_wait epoll_pwait \
    getaddrinfo gethostbyname getnameinfo fork daemon setsid";

pub fn has_operations(manifest: &Manifest) -> bool {
    let outside = &manifest.outside;
    manifest.has_threads || !outside.devices.is_empty() || !outside.interrupts.is_empty()
}

pub fn is_needed(manifest: &Manifest) -> bool {
    has_operations(manifest) || manifest.has_sockets
}

pub fn wrapped(manifest: &Manifest) -> impl Iterator<Item = &'static str> {
    WRAPPED.split_whitespace().filter(|_| is_needed(manifest))
}

/// The lines of both accesses of each race, by the name of their file.
pub fn racing_lines(records: &[Record]) -> BTreeMap<String, BTreeSet<u32>> {
    let mut lines = BTreeMap::<_, BTreeSet<_>>::new();
    let bugs = records.iter().filter_map(|it| it.ending.bug());
    for race in bugs.filter(|it| it.kind == BugKind::DataRace) {
        for place in race.others.iter().map(|it| &it.place).chain([&race.place]) {
            let name = place.file.rsplit('/').next().unwrap_or_default();
            lines.entry(name.into()).or_default().insert(place.line);
        }
    }
    lines
}

/// It follows the rest of the harness.
pub fn source(manifest: &Manifest) -> String {
    if !is_needed(manifest) {
        return String::new();
    }
    let options = SymbolicArguments::parse(&manifest.argument_bytes()).unwrap_or_default();
    let mut text = format!(
        "#define HAS_PEERS {}\n#define PEER_SIZE {}\n#define LENGTHS_VARY {}\n#define DEVICE_RANGES ",
        u8::from(options.socket.is_some()),
        options.socket.unwrap_or(0),
        u8::from(options.lengths)
    );
    for device in &manifest.outside.devices {
        if let Device::Range { address, size } = device {
            let _ = write!(text, "{{{address}u, {size}u}}, ");
        }
    }
    text + "\n" + SOURCE
}
