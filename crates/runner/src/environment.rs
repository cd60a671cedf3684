//! The program's environment, and the user's own, which `lodestone klee` passes on to the program.
//!
//! A test means something only in that environment, but it may hold secrets, and folders get shared.
//! So it is kept in the user's cache, encrypted with a random key that only the folder has. Neither
//! gives anything away alone.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use lodestone_cases::Manifest;
use lodestone_frontend::CacheEntry;
use lodestone_ir::{Constant, Operand, Owner, Program, Symbol};
use lodestone_search::World;
use rustix::rand::{GetRandomFlags, getrandom};

use crate::{Error, Event, Result, Sink};

type Key = [u8; blake3::KEY_LEN];

/// Whether the user's code can go through the variables itself, by `environ` or by `main`'s `envp`.
pub fn is_listed(program: &Program) -> bool {
    let mut is_listed =
        (program.user_body(program.entry)).is_some_and(|main| main.parameters.len() > 2);
    for block in program
        .user_bodies()
        .flat_map(|(_, body)| body.blocks.values())
    {
        block.for_each_operand(|operand| {
            if let Operand::Constant(Constant::Address {
                symbol: Symbol::Global(global),
                ..
            }) = operand
            {
                let global = &program.globals[*global];
                is_listed |= global.owner == Owner::Runtime && global.symbol == "environ";
            }
        });
    }
    is_listed
}

/// A value of `--env` as `NAME=value`. A name alone takes our value.
pub fn variable(mut setting: OsString) -> Result<Vec<u8>> {
    if setting
        .as_bytes()
        .first()
        .is_none_or(|&first| first == b'=')
    {
        return Err(Error::input(
            "--env needs a name: the form is NAME=VALUE or NAME",
        ));
    }
    if !setting.as_bytes().contains(&b'=') {
        let value = std::env::var_os(&setting).ok_or_else(|| {
            Error::input(format!(
                "--env {0}: {0} is not set, and no value is given",
                setting.display()
            ))
        })?;
        setting.push("=");
        setting.push(value);
    }
    Ok(setting.into_vec())
}

pub fn check_unset(world: &World) -> Result<()> {
    for name in world
        .outside
        .unset_variables
        .iter()
        .map(|name| name.as_bytes())
    {
        let sets_it = |setting: &Vec<u8>| setting.split(|&byte| byte == b'=').next() == Some(name);
        let cause = if name.is_empty() || name.contains(&b'=') {
            "this takes just a variable's name"
        } else if world.environment.iter().any(sets_it) {
            "--env sets that variable"
        } else {
            continue;
        };
        let name = String::from_utf8_lossy(name.split(|&byte| byte == b'=').next().unwrap_or(name));
        return Err(Error::input(format!("--unset-env {name}: {cause}")));
    }
    Ok(())
}

/// Gives our variables, as `NAME=value`, and notes in the manifest how to get them again.
pub fn inherit(manifest: &mut Manifest) -> Vec<Vec<u8>> {
    let (variables, mut key) = (ours(), Key::default());
    manifest.inherit_environment = true;
    if getrandom(&mut key, GetRandomFlags::empty()) == Ok(key.len()) {
        entry(&key).write(&cipher(&key, variables.join(&0)));
        manifest.environment_key = Some(hex::encode(key));
    }
    variables
}

/// The variables that the run inherited. If they are lost, ours stand in, with a warning.
pub fn inherited(manifest: &Manifest, sink: Sink) -> Vec<Vec<u8>> {
    if !manifest.inherit_environment {
        return Vec::new();
    }
    kept(manifest).unwrap_or_else(|| {
        sink(Event::Warning(
            "the environment that the run inherited is not in this user's cache, so the program gets \
             the present one. If it reads a variable that differs, its tests may take other paths",
        ));
        ours()
    })
}

fn kept(manifest: &Manifest) -> Option<Vec<Vec<u8>>> {
    let key: Key = hex::FromHex::from_hex(manifest.environment_key.as_ref()?).ok()?;
    let joined = cipher(&key, entry(&key).read()?);
    let variables = joined.split(|&byte| byte == 0);
    Some(
        variables
            .filter(|variable| !variable.is_empty())
            .map(Vec::from)
            .collect(),
    )
}

fn ours() -> Vec<Vec<u8>> {
    let variables = std::env::vars_os();
    Vec::from_iter(variables.map(|(name, value)| [name, value].join(OsStr::new("=")).into_vec()))
}

/// Its name is a hash, from which the key cannot be had.
fn entry(key: &Key) -> CacheEntry {
    CacheEntry::new([b"environment", &key[..]])
}

/// Encrypts or decrypts, with BLAKE3's keyed output as the stream. A key is used for one text only.
fn cipher(key: &Key, mut text: Vec<u8>) -> Vec<u8> {
    let mut stream = vec![0; text.len()];
    blake3::Hasher::new_keyed(key)
        .finalize_xof()
        .fill(&mut stream);
    (text.iter_mut().zip(stream)).for_each(|(byte, pad)| *byte ^= pad);
    text
}
