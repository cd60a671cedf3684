//! A precompiled header suits only the options that it was made with, and the bitcode is compiled
//! with others. So the bitcode's compiler includes the header that it was made from.

use std::ffi::{OsStr, OsString};

use super::arguments::Invocation;
use crate::error::{Error, Result};
use crate::response;
use crate::toolchain::Toolchain;

/// The options that take the place of the build's `-include-pch` and `-include`.
pub fn inclusions(toolchain: &Toolchain, invocation: &Invocation) -> Result<Vec<OsString>> {
    let mut headers = invocation.included.clone();
    if let Some(precompiled) = &invocation.precompiled {
        headers.insert(0, header_of(toolchain, invocation, precompiled)?);
    } else if let Some(first) = headers.first_mut()
        && !invocation.directory.join(&first).exists()
    {
        // Clang takes `NAME.pch` or `NAME.gch` for the first `-include NAME`.
        let stand_ins = [".pch", ".gch"].map(|end| OsString::from_iter([&**first, end.as_ref()]));
        if let Some(found) = (stand_ins.iter()).find(|it| invocation.directory.join(it).is_file()) {
            *first = header_of(toolchain, invocation, found)?;
        }
    }
    if !headers.is_empty() {
        // Now none of the real ones is the first.
        headers.insert(0, "/dev/null".into());
    }
    let options = headers.into_iter().flat_map(|it| ["-include".into(), it]);
    Ok(options.collect())
}

/// When clang only preprocesses, it too includes the header, and so lists it as a dependency.
fn header_of(toolchain: &Toolchain, invocation: &Invocation, file: &OsStr) -> Result<OsString> {
    let mut command = toolchain.command();
    command.args(["-M", "-MG", "-MT", "target", "-nostdinc", "-include-pch"]);
    (command.arg(invocation.directory.join(file))).args(["-x", "c", "/dev/null"]);
    let output = toolchain.run(&mut command, "reading a precompiled header")?;
    let words = response::split(&output.stdout).into_iter();
    let header = words.filter(|word| word != "\n").nth(2).ok_or_else(|| {
        let (file, said) = (file.display(), String::from_utf8_lossy(&output.stderr));
        Error::Input(format!(
            "cannot tell which header {file} was made from:\n{said}"
        ))
    })?;
    // `make` wants each `$` doubled.
    Ok((header.to_str().map(|it| it.replace("$$", "$").into())).unwrap_or(header))
}
