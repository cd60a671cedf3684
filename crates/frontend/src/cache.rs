//! The cache on disk: entries named by the hash of all that went into them.
//!
//! The cache only ever saves time. An entry appears all at once and carries a checksum, so one that
//! is damaged or half written is a miss, and a failure to write is ignored.

use std::fs::TryLockError;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use lodestone_files::Draft;

use crate::budget::Cancel;
use crate::error::{Error, Result};

/// Beyond this many bytes, the entries that were used longest ago go.
const CAPACITY: u64 = 512 << 20;

/// As much as a main thread has, since LLVM may be forked from here.
const STACK: usize = 8 << 20;

/// To get the lock of an entry that another process is making.
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(20);

pub fn root() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let root = variable("LODESTONE_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&variable("XDG_CACHE_HOME")?).join("lodestone")))
        .or_else(|| Some(Path::new(&variable("HOME")?).join(".cache/lodestone")))?;
    std::path::absolute(root).ok()
}

/// Stands in a key for a file that is too big to hash on every run.
pub fn stamp(path: &Path) -> String {
    let identity = fs::metadata(path).map(|file| (file.len(), file.modified().ok()));
    format!("{} {:?}", path.display(), identity.ok())
}

pub struct Entry {
    path: Option<PathBuf>,
}

impl Entry {
    pub fn new<'a>(key: impl IntoIterator<Item = &'a [u8]>) -> Entry {
        let mut hasher = blake3::Hasher::new();
        for part in key {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        let name = hasher.finalize().to_hex();
        Entry {
            path: root().map(|root| root.join("entries").join(&name[..32])),
        }
    }

    pub fn get_or_make(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read() {
            return Ok(bytes);
        }
        let bytes = make()?;
        self.write(&bytes);
        Ok(bytes)
    }

    /// For entries that take long to make: processes that want the same one wait for the first.
    pub fn get_or_make_once(
        &self,
        make: impl FnOnce() -> Result<Vec<u8>> + Send,
    ) -> Result<Vec<u8>> {
        self.get_or_make_once_unless(&Cancel::new(), make)
    }

    pub(crate) fn get_or_make_once_unless(
        &self,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<Vec<u8>> + Send,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read() {
            return Ok(bytes);
        }
        let lock = self.path.as_ref().and_then(|path| {
            fs::create_dir_all(path.parent()?).ok()?;
            fs::File::create(path.with_extension("lock")).ok()
        });
        while let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(fs::File::try_lock) {
            if cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            thread::sleep(BETWEEN_ATTEMPTS);
        }
        let made = self.get_or_make(|| in_own_pool(make));
        // Closing would not release it while a child that another thread forked has it open.
        lock.map(|file| file.unlock());
        made
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.path.as_ref()?;
        let mut bytes = fs::read(path).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
        let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        (blake3::hash(&bytes) == *checksum).then_some(bytes)
    }

    pub fn write(&self, bytes: &[u8]) -> Option<()> {
        let path = self.path.as_ref()?;
        let folder = path.parent()?;
        fs::create_dir_all(folder).ok()?;
        evict(folder);
        let mut file = Draft::private(path).ok()?;
        file.write_all(bytes).ok()?;
        file.write_all(blake3::hash(bytes).as_bytes()).ok()?;
        file.finish().ok()
    }
}

/// For parallel work under an entry's lock. The caller's own pool may be full of jobs that wait for
/// that lock, and a thread of that pool would take up one of them while it waited here.
fn in_own_pool(make: impl FnOnce() -> Result<Vec<u8>> + Send) -> Result<Vec<u8>> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).build();
    let pool = pool.map_err(|error| Error::Internal(format!("cannot start threads: {error}")))?;
    thread::scope(|scope| scope.spawn(|| pool.install(make)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Looks at most once a minute, as it has to visit every entry.
fn evict(folder: &Path) -> Option<()> {
    let marker = folder.with_extension("swept");
    let age = fs::metadata(&marker)
        .ok()
        .and_then(|m| m.modified().ok()?.elapsed().ok());
    if age.is_some_and(|age| age < Duration::from_secs(60)) {
        return None;
    }
    fs::write(marker, "\n").ok()?;
    let mut entries: Vec<_> = fs::read_dir(folder)
        .ok()?
        .filter_map(|entry| {
            let entry = entry.ok()?;
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len().max(4096), entry.path()))
        })
        .collect();
    entries.sort();
    let mut total: u64 = entries.iter().map(|entry| entry.1).sum();
    for (_, size, path) in entries {
        if total <= CAPACITY {
            break;
        }
        total -= size;
        let _ = fs::remove_file(path);
    }
    Some(())
}
