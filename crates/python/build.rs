//! Hashes the engine's sources. A sweep reuses a stored run only if the same code made it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    for source in ["../../Cargo.lock", "../drive/src", "../nand/src", "../workload/src", "src"] {
        println!("cargo::rerun-if-changed={source}");
        add(Path::new(source), &mut hash)?;
    }
    println!("cargo::rustc-env=FLASHLANE_SOURCE_HASH={:016x}", hash.digest());
    Ok(())
}

fn add(path: &Path, hash: &mut Xxh3) -> io::Result<()> {
    if path.is_file() {
        hash.update(&fs::read(path)?);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<PathBuf>>>()?;
    // Editors and file managers leave hidden files.
    paths.retain(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] != b'.'));
    paths.sort();
    paths.iter().try_for_each(|path| add(path, hash))
}
