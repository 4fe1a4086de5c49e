//! A module for `LD_AUDIT` (see rtld-audit(7)) that puts Mercer in LIBSVM's place.
//!
//! The loader shows it each file that it is about to try. If that is LIBSVM, it answers with our
//! library of the same struct layout. The file's name does not tell the layout, as `libsvm.so.3` has
//! been both; its `libsvm_version` does. A wrong layout would give wrong labels silently, so a version
//! that is not known ends the program, and so does a fork.
#![cfg(target_os = "linux")]

use std::env;
use std::ffi::{CStr, CString, OsStr, c_char, c_uint};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

const OWN_NAME: &str = "libsvm-audit.so";

/// How the names of files that are LIBSVM and nothing else start. The last is PyPI's.
const NAMES: [&str; 3] = ["libsvm.", "libsvm-", "clib."];

/// Forks that keep LIBSVM's version numbers with other structs. Only their C++ signatures tell them apart.
const FORKS: [(&str, &str); 2] = [
    // `Solver::Solve` takes a cost for each row.
    ("_ZN6Solver5SolveEiRK7QMatrixPKdPKaPdS4_dPNS_12SolutionInfoEi", "instance weights"),
    // `Kernel::Kernel` takes each row as one node.
    ("_ZN6KernelC2EiP8svm_nodeRK13svm_parameter", "dense rows"),
];

/// Accepts the first version of the interface, which is all that this needs.
#[unsafe(no_mangle)]
pub extern "C" fn la_version(_newest: c_uint) -> c_uint {
    1
}

/// Gives the loader the file to try in place of `name`.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _cookie: *mut usize,
    _stage: c_uint,
) -> *const c_char {
    // SAFETY: the loader passes a C string.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
    match substitute(path) {
        Ok(None) => name,
        // The loader never says when it is done with the name, so it is kept.
        Ok(Some(ours)) => ours.into_raw(),
        Err(reason) => {
            log(path, "refused");
            let path = path.display();
            let _ = writeln!(io::stderr(), "error: Mercer cannot replace {path}: {reason}");
            // SAFETY: this has no preconditions. `exit` would wait for the loader's lock.
            unsafe { libc::_exit(1) }
        }
    }
}

fn substitute(path: &Path) -> Result<Option<CString>, String> {
    let name = path.file_name().unwrap_or_default().as_bytes();
    // A bare name comes back once for each folder in which the loader looks for it.
    let is_candidate = NAMES.iter().any(|start| name.starts_with(start.as_bytes()))
        && path.as_os_str().as_bytes().contains(&b'/');
    let Some(Ok(bytes)) = is_candidate.then(|| fs::read(path)) else { return Ok(None) };
    let Ok(library) = ElfFile64::<Endianness>::parse(&*bytes) else { return Ok(None) };
    if exported(&library, "svm_train").is_none() {
        return Ok(None);
    }
    if let Some((_, feature)) = FORKS.iter().find(|fork| exported(&library, fork.0).is_some()) {
        return Err(format!("it is the fork of LIBSVM with {feature}, whose structs differ"));
    }
    let version = exported(&library, "libsvm_version").and_then(|bytes| bytes.try_into().ok());
    let folder = match version.map(i32::from_ne_bytes) {
        // Before 3.17, decision values had the other sign if the label −1 came before +1.
        Some(317..=325) => "libsvm-3.24",
        Some(330..=337) => "libsvm-3.37",
        Some(version) => {
            return Err(format!(
                "its version is {version}, and Mercer matches only 317 to 325 and 330 to 337"
            ));
        }
        None => return Err("it has no libsvm_version to tell its struct layout".to_owned()),
    };
    let modules = env::var_os("LD_AUDIT").unwrap_or_default();
    let module = env::split_paths(&modules).find(|module| module.ends_with(OWN_NAME));
    let ours = module.unwrap_or_default().with_file_name(folder).join("libsvm.so");
    // Were it missing, the loader would go on to some other LIBSVM.
    let ours = ours.canonicalize().map_err(|cause| format!("{}: {cause}", ours.display()))?;
    log(path, ours.display());
    Ok(CString::new(ours.as_os_str().as_bytes()).ok())
}

/// The bytes of a symbol that `library` defines.
fn exported<'a>(library: &ElfFile64<'a, Endianness>, name: &str) -> Option<&'a [u8]> {
    let symbol = library.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
    let section = library.section_by_index(symbol.section_index()?).ok()?;
    section.data_range(symbol.address(), symbol.size()).ok()?
}

/// Adds a line to the file that `MERCER_LIBSVM_LOG` names, if that exists.
fn log(path: &Path, outcome: impl std::fmt::Display) {
    if let Some(log) = env::var_os("MERCER_LIBSVM_LOG")
        && let Ok(mut log) = OpenOptions::new().append(true).open(log)
    {
        let _ = log.write_all(format!("{}: {outcome}\n", path.display()).as_bytes());
    }
}
