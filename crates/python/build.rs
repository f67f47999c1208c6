//! Hashes the engine's sources. A sweep reuses a stored run only if the same code made it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    let crates = entries(Path::new(".."))?.into_iter().map(|folder| folder.join("src"));
    for source in crates.chain(["../../Cargo.lock".into()]) {
        println!("cargo::rerun-if-changed={}", source.display());
        add(&source, &mut hash)?;
    }
    println!("cargo::rustc-env=FLASHLANE_SOURCE_HASH={:016x}", hash.digest());
    Ok(())
}

fn add(path: &Path, hash: &mut Xxh3) -> io::Result<()> {
    if path.is_file() {
        hash.update(&fs::read(path)?);
        return Ok(());
    }
    entries(path)?.iter().try_for_each(|path| add(path, hash))
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<PathBuf>>>()?;
    // Editors and file managers leave hidden files.
    paths.retain(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] != b'.'));
    paths.sort();
    Ok(paths)
}
