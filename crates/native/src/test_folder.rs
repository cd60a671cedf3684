//! The temporary folder in which one test runs. Creating it writes nothing outside that folder.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use lodestone_cases::{KTest, Scene, SymbolicFile};
use tempfile::TempDir;

use super::account::Account;

const REPORT: &str = "report";

pub struct TestFolder {
    root: TempDir,
    /// Holds the program's files and nothing else.
    pub working_folder: PathBuf,
    pub stdin: PathBuf,
    /// `None` when standard output is a pipe.
    pub stdout: Option<PathBuf>,
    /// A test with the inputs that the program asks for itself.
    pub inputs: PathBuf,
}

impl TestFolder {
    /// `named` has the path and contents of each file that the user named for the run.
    pub fn create(
        scratch: &Path,
        scene: &Scene,
        named: &[(&[u8], &[u8])],
        account: Account,
    ) -> io::Result<Self> {
        let root = tempfile::tempdir_in(scratch)?;
        // A file with an absolute path is found where it is.
        let named = named
            .iter()
            .map(|&(name, contents)| (Path::new(OsStr::from_bytes(name)), contents));
        let named: Vec<_> = named.filter(|(path, _)| path.is_relative()).collect();
        // The working folder lies deep enough that no `..` leads out of the root.
        let climbs = |path: &Path| {
            path.components()
                .filter(|&part| part == Component::ParentDir)
                .count()
        };
        let depth = named
            .iter()
            .map(|(path, _)| climbs(path))
            .max()
            .unwrap_or(0);
        let working_folder = root.path().join("work/".repeat(depth + 1));
        fs::create_dir_all(&working_folder)?;

        for (path, contents) in named {
            let path = working_folder.join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, contents)?;
        }
        for (name, file) in &scene.files {
            create(working_folder.join(name.to_string()), file)?;
        }
        let stream = |name, file: Option<SymbolicFile>| {
            file.map(|file| create(root.path().join(name), &file))
                .transpose()
        };
        let stdin = stream("stdin", scene.stdin)?.unwrap_or_else(|| "/dev/null".into());
        let stdout = stream("stdout", scene.stdout)?;
        let inputs = root.path().join("inputs.ktest");
        fs::write(
            &inputs,
            KTest::encode(&[b"replay".to_vec()], scene.own_inputs),
        )?;
        account.give(root.path())?;
        Ok(TestFolder {
            root,
            working_folder,
            stdin,
            stdout,
            inputs,
        })
    }

    /// Where our library reports. A sanitizer adds the process's number to this path.
    pub fn report_path(&self) -> PathBuf {
        self.root.path().join(REPORT)
    }

    /// What our library and then the sanitizer had to say.
    pub fn report(&self) -> io::Result<String> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.root.path())? {
            names.push(entry?.file_name());
        }
        names.retain(|name| name.as_bytes().starts_with(REPORT.as_bytes()));
        names.sort();
        let mut report = String::new();
        for name in names {
            report.push_str(&String::from_utf8_lossy(&fs::read(
                self.root.path().join(name),
            )?));
        }
        Ok(report)
    }
}

fn create(path: PathBuf, symbolic: &SymbolicFile) -> io::Result<PathBuf> {
    let mut file = File::create(&path)?;
    file.write_all(symbolic.contents)?;
    if let Some(mode) = symbolic.mode() {
        file.set_permissions(Permissions::from_mode(mode & 0o777))?;
    }
    if let Some((read, written)) = symbolic.times() {
        let time = |seconds: u32| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into());
        file.set_times(
            FileTimes::new()
                .set_accessed(time(read))
                .set_modified(time(written)),
        )?;
    }
    Ok(path)
}
